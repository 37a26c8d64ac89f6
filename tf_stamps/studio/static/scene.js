// The scene, its undo history, and the copy in IndexedDB that survives a reload.

const KEPT_STEPS = 200;

export const scene = { file: null, size: null, objects: [], selectedId: null };
let past = [];
let future = [];
let committed = []; // the objects as of the last finished edit
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export const changed = () => listeners.forEach((listener) => listener());
export const selected = () => scene.objects.find(({ id }) => id === scene.selectedId);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const randomSeed = () => Math.floor(Math.random() * 1e6);
export const withId = (object) => ({ ...object, id: crypto.randomUUID() });

export function select(id) {
  scene.selectedId = id;
  changed();
}

// Shows a change without recording it, for the length of a drag.
export function preview(changes) {
  scene.objects = scene.objects.map((o) => (o.id === scene.selectedId ? { ...o, ...changes } : o));
  changed();
}

export function commit(objects = scene.objects) {
  if (JSON.stringify(objects) === JSON.stringify(committed)) return;
  past = [...past.slice(-KEPT_STEPS), committed];
  future = [];
  settle(objects);
}

export function edit(changes) {
  preview(changes);
  commit();
}

export function add(object) {
  const added = withId({ shape_seed: randomSeed(), texture_seed: randomSeed(), ...object });
  scene.selectedId = added.id;
  commit([...scene.objects, added]);
}

export function undo() {
  if (!canUndo()) return;
  future.push(committed);
  settle(past.pop());
}

export function redo() {
  if (!canRedo()) return;
  past.push(committed);
  settle(future.pop());
}

export function begin(file, size, work) {
  Object.assign(scene, { file, size, selectedId: null });
  ({ past = [], future = [] } = work);
  settle(work.objects);
}

function settle(objects) {
  scene.objects = committed = objects;
  changed();
  save();
}

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("tf-stamps", 1);
  request.onupgradeneeded = () => request.result.createObjectStore("tabs");
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

// Each tab keeps its own work, and a new tab starts from the work that was touched last.
const KEPT_TABS = 8;
const tab = (sessionStorage.tab ??= crypto.randomUUID());
const recentTabs = () => JSON.parse(localStorage.tabs ?? "[]");
let savedFile = null;

async function save() {
  const store = (await database).transaction("tabs", "readwrite").objectStore("tabs");
  if (savedFile !== scene.file) store.put((savedFile = scene.file), `${tab}/file`);
  store.put({ objects: committed, past, future }, `${tab}/work`);
  const tabs = [tab, ...recentTabs().filter((other) => other !== tab)];
  for (const old of tabs.splice(KEPT_TABS)) store.delete(IDBKeyRange.bound(old, `${old}/~`));
  localStorage.tabs = JSON.stringify(tabs);
  store.transaction.commit();
}

export async function savedWork() {
  const from = recentTabs().includes(tab) ? tab : recentTabs()[0];
  const store = (await database).transaction("tabs").objectStore("tabs");
  const read = (key) =>
    new Promise((resolve) => (store.get(key).onsuccess = ({ target }) => resolve(target.result)));
  return Promise.all([read(`${from}/file`), read(`${from}/work`)]);
}
