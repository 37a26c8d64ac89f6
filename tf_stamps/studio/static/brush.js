// Painting or uploading a mask, which becomes an object with that shape.

import { onPhoto } from "./api.js";
import { $ } from "./dom.js";
import { add, scene } from "./scene.js";
import { follow, photoPoint } from "./stage.js";

const CANVAS_SIDE = 1280;
const canvas = $("#paint");

export function clearPaint() {
  const scale = Math.min(1, CANVAS_SIDE / Math.max(...scene.size));
  [canvas.width, canvas.height] = scene.size.map((side) => Math.max(1, Math.round(side * scale)));
}

export function startStroke(start) {
  const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#ffb454", lineCap: "round" });
  pen.lineWidth = ($("#brush-size").value / 100) * Math.max(canvas.width, canvas.height);
  const at = (event) => photoPoint(event).map((value) => (value * canvas.width) / scene.size[0]);
  let last = at(start);
  const extend = (event) => {
    pen.beginPath();
    pen.moveTo(...last);
    pen.lineTo(...(last = at(event)));
    pen.stroke();
  };
  extend(start);
  follow(start, extend);
}

export const paintedMask = () => new Promise((resolve) => canvas.toBlob(resolve));

export async function addShape(mask, use, className) {
  const shape = await (await onPhoto(`shape?use=${use}`, mask)).json();
  add({ class_name: className, mask: shape.mask, box: use === "insert" ? centred(shape.box) : shape.box });
  clearPaint();
}

// An uploaded shape has proportions, and no place of its own.
function centred([left, top, right, bottom]) {
  const sides = [right - left, bottom - top];
  const scale = Math.min(...sides.map((side, axis) => scene.size[axis] / side)) / 2;
  const edge = (axis, sign) => (scene.size[axis] + sign * sides[axis] * scale) / 2;
  return [Math.floor(edge(0, -1)), Math.floor(edge(1, -1)), Math.ceil(edge(0, 1)), Math.ceil(edge(1, 1))];
}
