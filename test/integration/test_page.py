"""The page in headless Chromium, as a report and live."""

import json
import re
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from xml.sax.saxutils import quoteattr

import pytest
from playwright.sync_api import expect, sync_playwright
from processes import ROOT, TIMEOUT
from queue_client import QueueClient
from ros_harness import UNTIL_CANCELLED, create_goal, with_timeout
from test_time import SimulatedClock

CHROMIUM = shutil.which("chromium")
OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no `chromium` on PATH: apt install chromium")
expect.set_options(timeout=1000 * TIMEOUT)

# The timer fails, and the tree overwrites both keys and recovers, all in one tick.
RECOVERING_TREE = """<root BTCPP_format="4" main_tree_to_execute="Main">
<BehaviorTree ID="Main"><Sequence><Script code="door := 'main door'; delay := '2s'"/>
<Fallback><SubTree ID="Visit" limit="{delay}"/><Script name="recover" code="delay := '9s'"/>
</Fallback></Sequence></BehaviorTree>
<BehaviorTree ID="Visit"><Sequence><Script code="door := 'lab door'"/>
<TimeoutTimer name="wait" msec="{limit}" _onFailure="door := 'gone'"/>
</Sequence></BehaviorTree></root>"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser):
    """Yields a page, and asserts that it raised no error and sent requests only to its server."""
    page, errors, urls = browser.new_page(viewport={"width": 1440, "height": 860}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    allowed_urls = {page.url, f"{page.url}story"}
    page.close()
    assert not errors
    assert {url for url in urls if not url.startswith("data:")} <= allowed_urls


def run_navtree(directory, *arguments):
    result = subprocess.run(
        ["navtree", *arguments], cwd=directory, capture_output=True, check=False
    )
    assert result.returncode in (0, 1), result.stderr.decode()


def open_report(page, directory, tree, *arguments, state="succeeded"):
    """Simulates `tree`, a `Path` or a string of XML, and opens the report of that run."""
    if isinstance(tree, str):
        (directory / "tree.xml").write_text(tree)
        tree = "tree.xml"
    run_navtree(directory, "sim", tree, "--record", "run.mcap", *arguments)
    open_recording(page, directory, "run.mcap")
    expect(page.locator("#state")).to_have_text(state)


def open_recording(page, directory, recording):
    run_navtree(directory, "report", recording, "--output", "run.html")
    page.goto((directory / "run.html").as_uri())


def locate_failures(page):
    return page.locator("#failures").get_by_role("option")


def locate_past_lines(page, text):
    """Locates the log lines with `text` up to the selected moment."""
    return page.locator("#log > :not(.later)", has_text=text)


def locate_card(page, label):
    return page.get_by_role("button", name=label, exact=True)


def wait_for_colour(page, canvas, name):
    """Waits until a canvas shows one of the style sheet's colours."""
    page.wait_for_function(
        """([id, name]) => {
          const probe = document.body.appendChild(document.createElement("i"));
          probe.style.color = `var(--${name})`;
          const expected = getComputedStyle(probe).color.match(/\\d+/g);
          probe.remove();
          const canvas = document.getElementById(id);
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const matches = (offset) => expected.every((part, index) => data[offset + index] == part);
          return data.some((_, offset) => offset % 4 == 0 && matches(offset));
        }""",
        arg=[canvas, name],
        timeout=1000 * TIMEOUT,
    )


def test_the_slider_seeks_to_any_time_in_a_report(page, tmp_path):
    open_report(page, tmp_path, ROOT / "trees/fallback.xml")
    expect(locate_card(page, "NavigateDirect: halted")).to_be_visible()
    expect(locate_past_lines(page, "stop confirmed")).not_to_have_count(0)
    for name in ("success", "failure", "halted"):
        wait_for_colour(page, "timeline", name)
    for name in ("wall", "running"):
        wait_for_colour(page, "map", name)
    final_pose = page.locator("#pose").text_content()
    page.get_by_role("slider").fill("4")
    expect(locate_card(page, "Timeout: running")).to_contain_text("6.0 s left")
    expect(locate_card(page, "NavigateDetour: idle")).to_be_visible()
    expect(locate_past_lines(page, "stop confirmed")).to_have_count(0)
    expect(page.locator("#pose")).not_to_have_text(final_pose)
    page.get_by_role("slider").fill("9.5")
    locate_card(page, "Play").click()
    expect(locate_past_lines(page, "ended CANCELED")).to_have_count(1)


def test_names_and_values_are_escaped(page, tmp_path):
    text = "</script><!--<b id=injected>/* script */ & 'é'"
    tree = f"<SetBlackboard name={quoteattr(text)} output_key='k' value={quoteattr(text)}/>"
    open_report(page, tmp_path, tree)
    locate_card(page, f"{text}: success").click()
    expect(page.locator("#details")).to_contain_text(f'value="{text}"')
    expect(page.locator("#blackboard")).to_contain_text(text)
    expect(page.locator("#injected")).to_have_count(0)


def test_the_page_follows_and_finds_nodes_among_two_thousand(page, tmp_path):
    steps = "".join(f'<Sleep name="step {index}" msec="10"/>' for index in range(2000))
    open_report(page, tmp_path, f'<Sequence name="all">{steps}</Sequence>')
    page.get_by_role("slider").fill("15.005")
    for label in ("step 1500: running", "all: running"):
        expect(locate_card(page, label)).to_be_in_viewport()
    page.get_by_label("Find a node").fill("STEP 1999")
    expect(locate_card(page, "step 1999: idle")).to_be_in_viewport()
    assert page.locator(".node").count() < 50


def test_the_page_has_a_light_and_a_dark_theme(page, tmp_path):
    open_report(page, tmp_path, "<AlwaysSuccess/>")
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", light)
    wait_for_colour(page, "map", "wall")
    page.locator("#theme").click()
    expect(body).to_have_css("background-color", light)


def test_the_live_page_follows_missions_and_a_pause_suspends_the_timeout(page, harness):
    harness.start_sim_robot()
    tree = (
        f'<Sequence><NavigateToWaypoint goal="{{goal}}"/>{with_timeout("<AlwaysRunning/>", 90_000)}'
    )
    node = harness.start_navtree(tree + "</Sequence>", serve=True)
    page.goto(node.wait_for_view_url())
    expect(page.locator("#link")).to_have_text("live")
    harness.send_goal("navtree/navigate_to_pose", create_goal(0.5, 0))
    expect(locate_card(page, "NavigateToWaypoint: success")).to_be_visible()
    expect(page.locator("#blackboard")).to_contain_text("goal")
    wait_for_colour(page, "map", "wall")
    timeout_card = locate_card(page, "Timeout: running")
    expect(timeout_card).to_contain_text(re.compile(r"[0-8]\d\.\d s left"))
    harness.call_trigger("pause")
    expect(page.locator("#state")).to_have_text("paused")
    paused_text = timeout_card.text_content()
    page.wait_for_timeout(500)
    assert timeout_card.text_content() == paused_text
    harness.call_trigger("cancel")
    expect(page.locator("#state")).to_have_text("cancelled")
    harness.send_goal("navtree/navigate_to_pose", create_goal(1, 0))
    expect(page.locator("#state")).to_have_text("running")
    expect(page.locator("#log")).not_to_contain_text("paused")
    node.kill()
    expect(page.locator("#link")).to_have_text("offline")


def test_the_page_receives_the_result_of_a_node_that_exits(page, harness):
    node = harness.start_navtree("<AlwaysRunning/>")
    page.goto(node.wait_for_view_url())
    expect(page.locator("#state")).to_have_text("running")
    node.send_signal(signal.SIGINT)
    expect(page.locator("#verdict")).to_contain_text("mission ended by signal 2")


def test_a_failed_leaf_shows_its_reason_its_ports_and_its_subtrees_keys(page, tmp_path):
    open_report(page, tmp_path, RECOVERING_TREE)
    expect(page.locator("#blackboard")).to_contain_text("main door")
    locate_card(page, "wait: failure").click()
    expect(page.locator("#details")).to_contain_text("after 2.00 s: timed_out")
    expect(page.locator("#details dd")).to_have_text(["2s", "lab door"])
    expect(page.locator("#scope")).to_have_text("subtree Visit")
    expect(page.locator("#blackboard > *")).to_have_text(["door", "gone", "limit → @delay", "9s"])


@pytest.mark.parametrize("list_id", ["failures", "log"])
def test_a_failure_shows_the_moment_before_a_recovery_in_the_same_tick(page, tmp_path, list_id):
    open_report(page, tmp_path, RECOVERING_TREE)
    page.locator(f"#{list_id}").get_by_text("timed_out").click()
    expected = ["door", "lab door", "limit → @delay", "2s"]
    expect(page.locator("#blackboard > *")).to_have_text(expected)
    for label in ("wait: failure", "Visit: running", "Fallback: running", "recover: idle"):
        expect(locate_card(page, label)).to_be_visible()
    expect(page.locator("#state")).to_have_text("running")


def test_the_list_leads_to_one_failure_among_two_thousand_nodes(page, tmp_path):
    steps = [f'<AlwaysSuccess name="step {index}"/>' for index in range(2000)]
    steps[1234] = '<ForceSuccess name="try"><TimeoutTimer name="late" msec="50"/></ForceSuccess>'
    open_report(page, tmp_path, '<Sequence name="all">\n' + "\n".join(steps) + "</Sequence>")
    expect(locate_failures(page)).to_have_count(1)
    locate_failures(page).click()
    expect(locate_card(page, "late: failure")).to_be_in_viewport()
    expect(page.locator("#details")).to_contain_text("tree.xml:1236 · all/try/late")
    search = page.get_by_label("Find a node")
    for query, count in (("tree.xml:1236", 2), ("all/try/", 1), ("step 19", 111)):
        search.fill(query)
        expect(page.locator("#match-count")).to_have_text(f"1 of {count}")
    search.press("Shift+Enter")
    expect(page.locator("#match-count")).to_have_text("111 of 111")


def test_a_long_mission_lists_its_failures_and_its_log_can_be_searched(page, tmp_path):
    tree = """<Sequence><Script code="n := 0"/><Repeat num_cycles="13"><Sequence>
    <Repeat num_cycles="20"><Wait wait_duration="1"/></Repeat><Script code="n += 1"/>
    <ForceSuccess><TimeoutTimer msec="1s"/></ForceSuccess></Sequence></Repeat></Sequence>"""
    open_report(page, tmp_path, tree)
    expect(locate_failures(page)).to_have_count(13)
    page.locator("#failures").focus()
    for _ in range(5):
        page.keyboard.press("ArrowDown")
    expect(page.locator("#blackboard dt:text-is('n') + dd")).to_have_text("5")
    selected_line = page.locator("#log [aria-selected=true]")
    expect(selected_line).to_have_text(re.compile(r"^\d\d:\d\d:\d\dTimeoutTimer failed"))
    expect(selected_line).to_be_in_viewport()
    assert page.locator("#log > *").count() <= 120
    page.get_by_label("Search the log").fill("TIMED_OUT")
    expect(page.locator("#log-count")).to_contain_text("13 of ")
    expect(page.locator("#log > *")).to_have_count(13)


def test_the_keyboard_keeps_its_focus_across_a_large_tree(page, tmp_path):
    steps = "".join(f'<AlwaysSuccess name="step {index}"/>' for index in range(300))
    open_report(page, tmp_path, f'<Sequence name="all">{steps}</Sequence>')
    page.get_by_label("Follow").focus()
    for key in ["Tab", *["PageDown"] * 10, "ArrowDown"]:
        page.keyboard.press(key)
    expect(locate_card(page, "step 100: success")).to_be_focused()
    expect(locate_card(page, "step 100: success")).to_be_in_viewport()
    page.keyboard.press("End")
    expect(locate_card(page, "step 299: success")).to_be_focused()
    page.locator("#tree").evaluate("tree => { tree.scrollTop = 0 }")
    expect(locate_card(page, "step 0: success")).to_be_in_viewport()
    expect(locate_card(page, "step 299: success")).to_be_focused()
    focused_ids = []
    for _ in range(10):
        page.keyboard.press("Tab")
        focused_ids.append(page.evaluate("document.activeElement.id"))
    assert {"details", "blackboard", "play", "slider", "log-search", "log"} <= set(focused_ids)


def test_new_log_lines_take_neither_the_focus_nor_the_scroll_position(page, harness):
    tree = '<KeepRunningUntilFailure><ForceSuccess><TimeoutTimer msec="50"/></ForceSuccess>'
    node = harness.start_navtree(tree + "</KeepRunningUntilFailure>")
    page.goto(node.wait_for_view_url())
    log = page.locator("#log")

    def wait_for_more_lines(count):
        get_count = "parseInt(document.getElementById('log-count').textContent.replace(',', ''))"
        page.wait_for_function(f"n => {get_count} > n", arg=page.evaluate(get_count) + count)

    expect(page.locator("#link")).to_have_text("live")
    wait_for_more_lines(30)
    expect(log.locator("[aria-selected=true]")).to_be_in_viewport()
    log.focus()
    row_id = log.evaluate(
        """log => {
          const row = log.children[log.children.length - 25];
          log.scrollTop = row.offsetTop;
          return row.id;
        }"""
    )
    wait_for_more_lines(20)
    expect(page.locator(f"#{row_id}")).to_be_in_viewport()
    page.keyboard.press("ArrowUp")
    wait_for_more_lines(10)
    expect(log).to_be_focused()
    expect(page.locator("#link")).to_have_text("held")


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_the_result_and_the_slider_fit_the_screen(page, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 720})
    name = "drive_to_the_far_end_of_the_warehouse_and_wait"
    tree = f'<Timeout name="{name}" msec="1s"><AlwaysRunning name="{name}_2"/></Timeout>'
    open_report(page, tmp_path, tree, state="failed")
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text(f"[{name} at tree.xml:1]")
    expect(verdict).to_be_in_viewport(ratio=1)
    fits = "it => it.scrollWidth <= it.clientWidth"
    assert verdict.evaluate(fits) and verdict.evaluate("it => it.scrollHeight <= it.clientHeight")
    assert page.locator("html").evaluate(fits)
    assert all(bar.evaluate(fits) for bar in page.locator(".bar").all())
    assert page.get_by_role("slider").bounding_box()["width"] >= 160


def test_the_report_of_a_truncated_recording_says_so(page, tmp_path):
    open_report(page, tmp_path, '<Sleep msec="2min"/>')
    content = (tmp_path / "run.mcap").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(content[: len(content) * 2 // 3])
    open_recording(page, tmp_path, "cut.mcap")
    expect(page.locator("#notice")).to_contain_text("the recording is cut off")
    expect(page.locator("#state")).to_have_text("no result")


def test_a_version_1_report_lists_its_failure(page, tmp_path):
    open_recording(page, tmp_path, ROOT / "test/fixtures/version_1_mission.mcap")
    expect(page.locator("#state")).to_have_text("succeeded")
    locate_failures(page).click()
    expect(page.locator("#details")).to_contain_text("timed_out: the limit of 10 s ran out")
    expect(page.locator("#blackboard")).to_contain_text("3.0;1.0;0.0")


def test_the_statistics_page_has_charts_and_escapes_names(page, tmp_path):
    name = "<b id=injected>{content}"
    tree = f'<Timeout name={quoteattr(name)} msec="4s"><Sleep msec="{{time}}"/></Timeout>'
    (tmp_path / "tree.xml").write_text(tree)
    for time in ("1s", "9s"):
        run_navtree(tmp_path, "sim", "tree.xml", "-i", f"time={time}", "--record", f"{time}.mcap")
    run_navtree(tmp_path, "stats", ".", "--report", "stats.html")
    page.goto((tmp_path / "stats.html").as_uri())
    expect(page.locator("dd")).to_have_text(["2", "50.0%", "1.0 s", "1.0 s"])
    expect(page.locator(".failures")).to_contain_text("9s.mcap")
    expect(page.locator(".timeouts")).to_contain_text(name)
    used, bar = (page.locator(f".timeouts {it}").bounding_box() for it in (".median", ".bar"))
    assert used["width"] / bar["width"] == pytest.approx(0.25, abs=0.01)
    expect(page.locator("#injected")).to_have_count(0)


class Tunnel:
    """Forwards loopback connections to the node's port, while `is_open` is set."""

    def __init__(self, url):
        self.target_port = int(re.search(r":(\d+)", url)[1])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/"
        self.is_open = threading.Event()
        self.is_open.set()
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def _accept_connections(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                server = socket.create_connection(("127.0.0.1", self.target_port))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy_bytes, args=ends, daemon=True).start()

    def _copy_bytes(self, source, destination):
        with suppress(OSError):
            while (content := source.recv(65536)) and self.is_open.wait():
                destination.sendall(content)
            destination.shutdown(socket.SHUT_WR)


def test_the_page_is_live_only_while_it_shows_the_present(page, harness):
    node = harness.start_navtree("<AlwaysRunning/>", "-r", "__ns:=/robot2")
    tunnel = Tunnel(node.wait_for_view_url())
    page.goto(tunnel.url)

    def expect_labels(link, state):
        expect(page.locator("#link")).to_have_text(link)
        expect(page.locator("#state")).to_have_text(state)

    expect_labels("live", "running")
    expect(page).to_have_title(re.compile("^/robot2/navtree · "))
    expect(page.locator("#robot")).to_have_text("/robot2/navtree")
    locate_card(page, "Hold").click()
    expect_labels("held", "running")
    locate_card(page, "Live").click()
    tunnel.is_open.clear()
    expect_labels("offline", "unknown")
    tunnel.is_open.set()
    expect_labels("live", "running")
    node.send_signal(signal.SIGSTOP)
    expect_labels("offline", "unknown")
    expect(page.locator("#notice")).to_contain_text("This is not its present state")
    tunnel.listener.close()


def test_a_restarted_node_does_not_show_the_killed_mission(page, harness):
    node = harness.start_navtree("<AlwaysRunning/>", serve=True)
    url = node.wait_for_view_url()
    page.goto(url)
    assert harness.call_trigger("start").success
    expect(page.locator("#state")).to_have_text("running")
    node.kill()
    expect(page.locator("#state")).to_have_text("unknown")
    port = int(re.search(r":(\d+)", url)[1])
    harness.start_navtree("<AlwaysRunning/>", "-r", "__node:=next", serve=True, view_port=port)
    expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#state")).to_have_text("no mission yet")
    expect(page.locator(".node")).to_have_count(0)


def test_a_countdown_stops_with_the_simulated_clock(page, harness):
    clock = SimulatedClock(harness)
    node = harness.start_navtree(with_timeout("<AlwaysRunning/>", 5000), use_sim_time=True)
    page.goto(node.wait_for_view_url())
    clock.pause_until(
        lambda: "the mission starts" in node.log and clock.publisher.get_subscription_count()
    )
    clock.advance(2)
    card = locate_card(page, "Timeout: running")
    clock.pause_until(lambda: re.search(r"3\.\d s left", card.text_content()))
    clock.pause_for(0.5)
    paused_text = card.text_content()
    page.wait_for_timeout(1500)
    assert card.text_content() == paused_text


def test_the_page_shows_a_rejected_goal_and_clears_the_alarm_at_a_late_stop(page, harness):
    harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, plan={"coast_duration": 12})
    tree = with_timeout('<NavigateToWaypoint goal="{goal}"/>')
    node = harness.start_navtree(tree, serve=True, stop_timeout=0.5)
    page.goto(node.wait_for_view_url())
    harness.send_goal("navtree/navigate_to_pose", create_goal(1, 0))
    expect(page.locator("#state")).to_have_text("stop not confirmed")
    harness.send_goal("navtree/navigate_to_pose", create_goal(2, 0))
    expect(page.locator("#rejections")).to_contain_text("A goal: no new motion")
    expect(page.locator("#state")).to_have_text("stop confirmed late")
    expect(page.locator("#robot-state")).to_have_text("idle")
    assert not harness.call_trigger("resume").success
    expect(page.locator("#rejections")).to_contain_text("no mission is paused")


def test_the_page_shows_a_robot_that_is_driven_between_missions(page, harness):
    harness.start_sim_robot()
    node = harness.start_navtree("<AlwaysSuccess/>", serve=True)
    page.goto(node.wait_for_view_url())
    expect(page.locator("#pose")).to_contain_text("x 0.00 m")
    harness.send_goal("navigate_to_pose", create_goal(1.5, 0))
    expect(page.locator("#pose")).to_contain_text("x 1.")
    expect(page.locator("#state")).to_have_text("no mission yet")


def test_the_page_shows_the_queue_and_stats_counts_a_suspended_mission_once(page, harness):
    tree = '<Timeout msec="1h"><Sleep msec="{time}"/></Timeout>'
    node, client = harness.start_navtree(tree, serve=True), QueueClient(harness)
    page.goto(node.wait_for_view_url())
    client.submit("first", inputs={"time": "30min"})
    expect(locate_card(page, "Sleep: running")).to_be_visible()
    client.submit("second", inputs={"time": "1ms"})
    client.submit("typo", inputs={"time": "soon"})
    client.submit("urgent", priority=1, inputs={"time": "30min"})
    expect(page.locator("#queue b")).to_have_text(["urgent", "first", "second", "typo"])
    expect(page.locator("#queue mark")).to_have_text(["running", "suspended", "queued", "rejected"])
    client.send_request("cancel_mission", "urgent", "urgent")
    expect(page.locator("#queue > :first-child")).to_contain_text("first running")
    expect(locate_card(page, "Timeout: running")).to_contain_text("left")
    client.send_request("cancel_mission", "first", "first")
    client.wait_for_state("second", "succeeded")
    node.send_signal(signal.SIGINT)
    node.wait_for_exit()
    output = subprocess.check_output(["navtree", "stats", "--json", harness.directory])
    [statistics] = json.loads(output)["trees"]
    assert [statistics[key] for key in ("runs", "successes", "halts")] == [3, 1, 2]
