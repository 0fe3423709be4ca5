// The robot, its path and its goal, on the map if there is one.

import { clearCanvas, getColour, getElement, roundUpToStep, setText } from "navtree/draw.js";

/** A map up to this size, in metres, is shown in full. */
const MAX_FULL_MAP_SIZE = 15;
/** The margin around a path, in metres. */
const PATH_MARGIN = 2;
/** The height that is reserved for the scale bar, in pixels. */
const SCALE_BAR_HEIGHT = 22;

export class MapView {
  #canvas = getElement("map", HTMLCanvasElement);
  #image = new Image();
  /** @type {import("navtree/history.js").MapImage | undefined} */ #mapImage;
  /** @type {{canvas: OffscreenCanvas, wall: string} | undefined} */ #tinted;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#image.onload = redraw;
  }

  /** @param {import("navtree/history.js").History} history @param {number} time
   * @param {import("navtree/history.js").Pose} [idlePose] The robot's present pose, between missions. */
  draw(history, time, idlePose) {
    const { context, width, height } = clearCanvas(this.#canvas);
    const map = this.#tintImage(history.map.at(time) ?? history.map.values[0]);
    const [poses, poseIndex] = [history.pose.values, history.pose.findIndex(time)];
    const route = history.route.at(time) ?? [];
    const robot = idlePose ?? history.pose.at(time);
    const poseLabel =
      robot &&
      `x ${robot.x.toFixed(2)} m · y ${robot.y.toFixed(2)} m · ${Math.round((robot.yaw * 180) / Math.PI)}°`;
    setText(getElement("pose", HTMLElement), poseLabel ?? "no pose");

    const bounds = new BoundingBox();
    for (const { x, y } of poses) bounds.include(x, y, PATH_MARGIN);
    if (idlePose) bounds.include(idlePose.x, idlePose.y, PATH_MARGIN);
    for (const points of history.route.values) {
      for (const [x, y] of points) bounds.include(x, y, PATH_MARGIN);
    }
    if (map && (!poses.length || Math.max(map.width, map.height) <= MAX_FULL_MAP_SIZE)) {
      for (const [x, y] of [
        [0, 0],
        [map.width, 0],
        [0, map.height],
        [map.width, map.height],
      ]) {
        const corner = map.transform.transformPoint({ x, y });
        bounds.include(corner.x, corner.y, 0.2);
      }
    }
    const plotHeight = height - SCALE_BAR_HEIGHT;
    const scale = Math.min(
      width / (bounds.right - bounds.left),
      plotHeight / (bounds.top - bounds.bottom),
    );
    if (!(scale > 0)) return;
    const view = new DOMMatrix()
      .translate(width / 2, plotHeight / 2 + 4)
      .scale(scale, -scale)
      .translate(-(bounds.left + bounds.right) / 2, -(bounds.bottom + bounds.top) / 2);
    const withTransform = (/** @type {DOMMatrix} */ matrix, /** @type {() => void} */ draw) => {
      context.save();
      context.transform(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f);
      draw();
      context.restore();
    };
    if (map) {
      context.imageSmoothingEnabled = scale * map.width < map.canvas.width;
      withTransform(view.multiply(map.transform), () =>
        context.drawImage(map.canvas, 0, 0, map.width, map.height),
      );
    }
    const drawPolyline = (
      /** @type {{x: number, y: number}[]} */ points,
      colourName = "",
      thickness = 1.5,
    ) => {
      context.beginPath();
      withTransform(view, () => {
        for (const { x, y } of points) context.lineTo(x, y);
      });
      Object.assign(context, {
        strokeStyle: getColour(colourName),
        lineWidth: thickness,
        lineJoin: "round",
      });
      context.stroke();
    };
    drawPolyline(poses.slice(Math.max(poseIndex, 0)), "edge");
    context.setLineDash([4, 4]);
    drawPolyline(
      route.map(([x, y]) => ({ x, y })),
      "faint",
    );
    context.setLineDash([]);
    drawPolyline(poses.slice(0, poseIndex + 1), "running", 3);

    /** Calls `draw` with pixel units and the origin at a pose. @param {number} x @param {number} y @param {number} yaw @param {() => void} draw */
    const drawAtPose = (x, y, yaw, draw) => {
      withTransform(
        view
          .translate(x, y)
          .rotate((yaw * 180) / Math.PI)
          .scale(1 / scale),
        draw,
      );
    };
    for (const [x, y] of route.slice(-1)) {
      drawAtPose(x, y, 0, () =>
        drawDiscs(context, [
          [9, "success"],
          [7, "panel"],
          [3.5, "success"],
        ]),
      );
    }
    if (robot) {
      drawAtPose(robot.x, robot.y, robot.yaw, () => {
        drawDiscs(context, [
          [12, "panel"],
          [10, "running"],
        ]);
        context.fillStyle = getColour("panel");
        context.fill(new Path2D("M6.5 0L-4 5L-1.5 0L-4 -5Z"));
      });
    }
    const metres = roundUpToStep(40 / scale);
    context.fillStyle = getColour("faint");
    context.fillRect(12, height - 12, metres * scale, 2);
    context.fillText(`${metres} m`, 18 + metres * scale, height - 11);
  }

  /** Returns the map in the theme's colours, once it is decoded. @param {import("navtree/history.js").MapImage | undefined} mapImage */
  #tintImage(mapImage) {
    if (mapImage && mapImage.png !== this.#mapImage?.png) {
      this.#image.src = `data:image/png;base64,${mapImage.png}`;
      this.#tinted = undefined;
    }
    this.#mapImage = mapImage;
    const { complete, naturalWidth: width, naturalHeight: height } = this.#image;
    if (!(mapImage && complete && width)) return undefined;
    if (this.#tinted?.wall !== getColour("wall")) {
      const canvas = new OffscreenCanvas(width, height);
      const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
      context.drawImage(this.#image, 0, 0);
      const pixels = context.getImageData(0, 0, width, height);
      const getRgba = (/** @type {string} */ name) =>
        [...(getColour(name).match(/\d+/g) ?? []), 255].map(Number);
      const cellColours = [[0, 0, 0, 0], getRgba("floor"), getRgba("wall")];
      for (let offset = 0; offset < pixels.data.length; offset += 4) {
        pixels.data.set(cellColours[Math.min(pixels.data[offset], 2)], offset);
      }
      context.putImageData(pixels, 0, 0);
      this.#tinted = { canvas, wall: getColour("wall") };
    }
    const {
      origin: [x, y, yaw],
      resolution,
    } = mapImage;
    const transform = new DOMMatrix().translate(x, y).rotate((yaw * 180) / Math.PI);
    const { canvas } = this.#tinted;
    return { canvas, transform, width: width * resolution, height: height * resolution };
  }
}

class BoundingBox {
  left = Infinity;
  right = -Infinity;
  bottom = Infinity;
  top = -Infinity;

  /** @param {number} x @param {number} y @param {number} margin */
  include(x, y, margin) {
    this.left = Math.min(this.left, x - margin);
    this.right = Math.max(this.right, x + margin);
    this.bottom = Math.min(this.bottom, y - margin);
    this.top = Math.max(this.top, y + margin);
  }
}

/** @param {CanvasRenderingContext2D} context @param {[number, string][]} layers */
function drawDiscs(context, layers) {
  for (const [radius, colourName] of layers) {
    context.beginPath();
    context.arc(0, 0, radius, 0, 2 * Math.PI);
    context.fillStyle = getColour(colourName);
    context.fill();
  }
}
