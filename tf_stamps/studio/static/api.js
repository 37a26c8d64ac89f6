// Calls to the studio's server, which may forget a photo at any time and is then sent it again.

import { $ } from "./dom.js";

let running = 0;
let photo = null; // { file, key }
let reopening = null;

async function post(path, body) {
  $("#busy").hidden = ++running === 0;
  try {
    return await fetch(`/api/${path}`, { method: "POST", body });
  } catch {
    throw new Error("The studio is not running. Start it again: your work is kept in this browser.");
  } finally {
    $("#busy").hidden = --running === 0;
  }
}

async function checked(response) {
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server failed (${response.status}).`);
}

async function upload(file) {
  const isScene = file.name.toLowerCase().endsWith(".json");
  return (await checked(await post(`photos?is_scene=${isScene}`, file))).json();
}

export async function openFile(file) {
  const opened = await upload(file);
  photo = { file, key: opened.key };
  return opened;
}

export async function onPhoto(action, body) {
  const asked = photo;
  let response = await post(`photos/${asked.key}/${action}`, body);
  if (response.status === 410) {
    reopening ??= upload(asked.file).finally(() => (reopening = null));
    asked.key = (await reopening).key;
    response = await post(`photos/${asked.key}/${action}`, body);
  }
  return checked(response);
}

export const classNames = async () => (await checked(await fetch("/api/classes"))).json();
