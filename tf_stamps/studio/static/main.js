// Wires the buttons, keys and files to the scene, and draws the side panel.

import { classNames, onPhoto, openFile } from "./api.js";
import { addShape, clearPaint, paintedMask, startStroke } from "./brush.js";
import { $, $$, button, notify, showBlob } from "./dom.js";
import { drawParts } from "./parts.js";
import * as history from "./scene.js";
import { changed, commit, edit, randomSeed, scene, select, selected } from "./scene.js";
import { drawStage, movedBox, startDrag } from "./stage.js";
import { drawVariants, moreVariants } from "./variants.js";

const HINTS = {
  box: "Drag on the photo. Hold Shift to start on top of another object.",
  painted: "Paint the new object's silhouette, or upload one.",
  retexture: "Paint over an object in the photo, or upload its mask.",
};
const DOWNLOAD_ENDINGS = { picture: "stamped.png", cutouts: "cutouts.zip", scene: "scene.json" };
const KEYS = { s: "newShape", t: "newTexture", f: "flip", "[": "backward", "]": "forward", delete: "remove", backspace: "remove", escape: "deselect" };
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

let className = null;
let tool = "box";

function useTool(name) {
  tool = name;
  if (name === "box") changed();
  else select(null);
}

function reorder(by) {
  const objects = scene.objects.filter((object) => object !== selected());
  objects.splice(Math.max(0, scene.objects.indexOf(selected()) + by), 0, selected());
  commit(objects);
}

async function useMask(mask, use) {
  await addShape(mask, use, className);
  useTool("box");
}

const onSelected = (action) => () => selected() && action(selected());
const actions = {
  open: () => $("#file").click(),
  undo: history.undo,
  redo: history.redo,
  newShape: onSelected(({ mask }) => mask || edit({ shape_seed: randomSeed() })),
  newTexture: onSelected(() => edit({ texture_seed: randomSeed(), part_seeds: {} })),
  flip: onSelected(({ flip }) => edit({ flip: !flip })),
  backward: onSelected(() => reorder(-1)),
  forward: onSelected(() => reorder(1)),
  remove: onSelected((object) => commit(scene.objects.filter((other) => other !== object))),
  deselect: () => select(null),
  moreVariants,
  clearPaint,
  applyPaint: async () => useMask(await paintedMask(), tool),
  uploadMask: () => $("#mask-file").click(),
};

async function open(file, work) {
  const opened = await openFile(file);
  showBlob($("#photo"), await (await onPhoto("preview")).blob());
  $("#stage").style.setProperty("--aspect", opened.size[0] / opened.size[1]);
  history.begin(file, opened.size, work ?? { objects: opened.objects.map(history.withId) });
  clearPaint();
  const others = Object.entries(opened.other_versions).map(([name, version]) => `${name} version ${version}`);
  if (others.length && !work) {
    const advice = "To keep its objects, start the studio with that --model-version.";
    notify(`This scene was made with another model: ${others.join(", ")}. ${advice}`, true);
  }
}

async function openChosen(file) {
  const question = "Open this file? The objects on the current photo will be discarded.";
  if (!file || (scene.objects.length && !confirm(question))) return;
  // A copy, so that the work survives the file's being moved or changed.
  await open(new File([await file.arrayBuffer()], file.name));
}

async function download(what) {
  $("#downloads").hidePopover();
  const blob = await (await onPhoto(`download/${what}`, JSON.stringify(scene.objects))).blob();
  const name = `${scene.file.name.replace(/(-scene)?\.[^.]*$/, "")}-${DOWNLOAD_ENDINGS[what]}`;
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function drawPanel() {
  const [hasPhoto, object] = [Boolean(scene.size), selected()];
  $("#empty").hidden = hasPhoto;
  $("#stage").hidden = $("#download").disabled = $("#tools").disabled = !hasPhoto;
  $("[data-do=undo]").disabled = !history.canUndo();
  $("[data-do=redo]").disabled = !history.canRedo();
  for (const tab of $$("[data-tool]")) tab.setAttribute("aria-pressed", tab.dataset.tool === tool);
  for (const chip of $$("#classes button")) chip.setAttribute("aria-pressed", chip.textContent === className);
  $("#hint").textContent = HINTS[tool];
  $("#brush").hidden = $("#paint").hidden = tool === "box";
  $("#selected").hidden = !object;
  $("[data-do=newShape]").disabled = Boolean(object?.mask);
  $("#variety").value = object?.variety ?? 1;
  $("#layer-list").hidden = !scene.objects.length;
  const layer = (item) => button(item.class_name, item === object, () => select(item.id));
  $("#layers").replaceChildren(...scene.objects.map(layer).reverse());
}

function onKey(event) {
  const key = event.key.toLowerCase();
  let action = actions[KEYS[key]];
  if (event.ctrlKey || event.metaKey) {
    action = { z: event.shiftKey ? actions.redo : actions.undo, y: actions.redo }[key];
  } else if (ARROWS[key] && selected() && event.target.type !== "range") {
    const step = Math.ceil(scene.size[0] / (event.shiftKey ? 50 : 500));
    action = () => edit({ box: movedBox(selected().box, ARROWS[key].map((by) => by * step)) });
  }
  if (!action || event.altKey) return;
  event.preventDefault();
  action();
}

function onChosen(input, use) {
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // so that the same file can be chosen again
    if (file) use(file);
  };
}

addEventListener("unhandledrejection", ({ reason }) => notify(reason.message, true));
addEventListener("keydown", onKey);
addEventListener("paste", (event) => openChosen(event.clipboardData.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    $("main").classList.toggle("dropping", type === "dragover");
    if (type === "drop") openChosen(event.dataTransfer.files[0]);
  });
}
for (const element of $$("[data-do]")) element.onclick = () => actions[element.dataset.do]();
for (const element of $$("[data-tool]")) element.onclick = () => useTool(element.dataset.tool);
for (const element of $$("[data-download]")) element.onclick = () => download(element.dataset.download);
onChosen($("#file"), openChosen);
onChosen($("#mask-file"), (file) => useMask(file, tool === "painted" ? "insert" : tool));
$("#variety").oninput = ({ target }) => history.preview({ variety: target.valueAsNumber });
$("#variety").onchange = () => commit();
$("#stage").onpointerdown = (event) => {
  if (event.button !== 0 || !event.isPrimary) return;
  if (tool === "box") startDrag(event, className);
  else startStroke(event);
};
[drawPanel, drawStage, drawParts, drawVariants].forEach(history.onChange);

const names = await classNames();
[className] = names;
const choose = (name) => () => {
  className = name;
  changed();
};
$("#classes").replaceChildren(...names.map((name) => button(name, false, choose(name))));
changed();
history.savedWork().then(([file, work]) => file && !scene.file && open(file, work));
