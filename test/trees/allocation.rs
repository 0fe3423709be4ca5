//! A tick in steady state does not allocate.

use navtree::Status::Running;

use crate::harness::{TreeHarness, V4, create_file_xml};

const MAIN: &str = r#"<Sequence>
  <Script code="n := 0; word := 'a'; items := '1;2;3'; limit := '1h'"/>
  <Parallel>
    <Timeout msec="1h"><AlwaysRunning/></Timeout>
    <TimeoutTimer msec="{limit}"/>
    <Repeat num_cycles="-1"><Delay delay_msec="2"><Sleep msec="2"/></Delay></Repeat>
    <KeepRunningUntilFailure><LoopInt queue="{items}" value="{item}"><AlwaysSuccess/></LoopInt></KeepRunningUntilFailure>
    <KeepRunningUntilFailure><ReactiveSequence>
      <Script code="n = n > 2 ? 0 : n + 1; word = n == 1 ? 'b' : 'a'"/>
      <SubTree ID="T1" value="{n}" _skipIf="word == 'b'" _post="last := n"/>
      <SetBlackboard output_key="copy" value="{word}"/>
      <SkipUnlessUpdated entry="copy"><UnsetBlackboard key="last"/></SkipUnlessUpdated>
      <ForceSuccess><TryCatch><AlwaysFailure/><AlwaysSuccess/></TryCatch></ForceSuccess>
      <Finally><AlwaysSuccess/><AlwaysSuccess/></Finally>
      <Switch2 variable="{n}" case_1="1" case_2="{word}">
        <Timeout msec="{limit}"><AlwaysRunning _onHalted="halted := n"/></Timeout>
        <AlwaysSuccess/>
        <Precondition if="n != 2" else="SUCCESS"><AlwaysSuccess/></Precondition>
      </Switch2>
    </ReactiveSequence></KeepRunningUntilFailure>
  </Parallel>
</Sequence>"#;

#[test]
fn no_kind_of_node_allocates_once_it_has_run() {
    let mut harness = TreeHarness::new(&create_file_xml(
        V4,
        &[MAIN, "<ScriptCondition code='0 <= value < 9 || value * 2 == 1'/>"],
    ));
    let mut tick = |now| assert_eq!(harness.tick(now), Running);
    (0..20).for_each(&mut tick);
    assert_eq!(allocation_counter::measure(|| (20..1000).for_each(tick)).count_total, 0);
}
