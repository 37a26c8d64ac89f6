// The photo with its objects: drawing them, and dragging to add, move and resize.

import { onPhoto } from "./api.js";
import { $, notify, showBlob } from "./dom.js";
import { add, commit, preview, scene, select, selected } from "./scene.js";

const LEAST_DRAG = 8; // screen pixels; anything smaller is a click
const images = new Map(); // by object id
let isDragging = false;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function photoPoint(event) {
  const { left, top, width, height } = $("#stage").getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share, axis) => Math.round(clamp(share, 0, 1) * scene.size[axis]));
}

export function movedBox(box, shift) {
  const [x, y] = shift.map((by, axis) => clamp(by, -box[axis], scene.size[axis] - box[axis + 2]));
  return [box[0] + x, box[1] + y, box[2] + x, box[3] + y];
}

function boxBetween([x, y], [u, v]) {
  return [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
}

function isLargeEnough([left, top, right, bottom]) {
  const least = Math.max(1, (LEAST_DRAG * scene.size[0]) / $("#stage").clientWidth);
  return Math.min(right - left, bottom - top) >= least;
}

function place(element, box) {
  const [left, top, right, bottom] = box.map((edge, i) => clamp(edge / scene.size[i % 2], 0, 1) * 100);
  const [width, height] = [right - left, bottom - top];
  Object.assign(element.style, { left: `${left}%`, top: `${top}%`, width: `${width}%`, height: `${height}%` });
}

// One request at a time for an object, so that a fast slider cannot build up a queue.
async function refresh(image) {
  if (image.isLoading || image.shown === image.wanted) return;
  const wanted = image.wanted;
  image.isLoading = true;
  try {
    const response = await onPhoto("object", wanted);
    showBlob(image, await response.blob());
    image.shown = wanted;
    if (response.headers.has("Unusual-Box") && image.dataset.id === scene.selectedId) {
      notify("This class has never seen a box of that shape, so the object may look stretched.");
    }
  } finally {
    image.isLoading = false;
  }
  await refresh(image);
}

export function drawStage() {
  for (const [id, image] of images) {
    if (scene.objects.some((object) => object.id === id)) continue;
    URL.revokeObjectURL(image.src);
    image.remove();
    images.delete(id);
  }
  scene.objects.forEach((object, depth) => {
    if (!images.has(object.id)) images.set(object.id, $("#objects").appendChild(new Image()));
    const image = Object.assign(images.get(object.id), { draggable: false, alt: "" });
    Object.assign(image.dataset, { id: object.id });
    if ($("#objects").children[depth] !== image) $("#objects").insertBefore(image, $("#objects").children[depth]);
    place(image, object.box);
    image.wanted = JSON.stringify(object);
    if (!isDragging) refresh(image);
  });
  $("#selection").hidden = !selected();
  if (selected()) place($("#selection"), selected().box);
}

export function follow(start, move, end = () => {}) {
  const finished = new AbortController();
  const listen = (type, handle) =>
    addEventListener(type, (e) => e.pointerId === start.pointerId && handle(e), { signal: finished.signal });
  listen("pointermove", move);
  for (const type of ["pointerup", "pointercancel"]) {
    listen(type, (event) => {
      finished.abort();
      end(event);
    });
  }
}

function dragObject(start, boxAt) {
  isDragging = true;
  const move = (event) => {
    const box = boxAt(photoPoint(event));
    if (box) preview({ box });
  };
  follow(start, move, () => {
    isDragging = false;
    commit();
    drawStage();
  });
}

function dragNewBox(start, className) {
  const [origin, outline] = [photoPoint(start), $("#dragged")];
  const move = (event) => {
    outline.hidden = false;
    place(outline, boxBetween(origin, photoPoint(event)));
  };
  follow(start, move, (event) => {
    outline.hidden = true;
    const box = boxBetween(origin, photoPoint(event));
    if (event.type === "pointerup" && isLargeEnough(box)) add({ class_name: className, box });
    else select(null);
  });
}

export function startDrag(event, className) {
  const { corner, id } = event.target.dataset;
  if (corner) {
    const opposite = corner.split(",").map((edge) => selected().box[(Number(edge) + 2) % 4]);
    dragObject(event, (point) => [boxBetween(opposite, point)].find(isLargeEnough));
  } else if (id && !event.shiftKey) {
    select(id);
    const [{ box }, [x, y]] = [selected(), photoPoint(event)];
    dragObject(event, ([u, v]) => movedBox(box, [u - x, v - y]));
  } else {
    dragNewBox(event, className);
  }
}
