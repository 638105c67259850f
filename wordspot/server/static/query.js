// A search lives in the page's URL. A picture goes in the fragment, as the server stores nothing.

import { request } from "./page.js";

export const QUERY_KEYS = ["q", "book", "page", "box", "right", "wrong"];
const MOST_LISTED = 2000;
const PICTURE_LIMITS = { width: 1600, height: 160 };

export const parameters = () => new URLSearchParams(location.search);

export const picture = () => (location.hash.startsWith("#data:image/jpeg;base64,") ? location.hash.slice(1) : null);

export const isSearch = () => Boolean(parameters().get("q") || parameters().get("box") || picture());

export function urlWith(changes, fragment = location.hash) {
  const changed = parameters();
  for (const [key, values] of Object.entries(changes)) {
    changed.delete(key);
    for (const value of [values].flat().filter(Boolean)) changed.append(key, value);
  }
  return `?${changed}${fragment}`;
}

export function urlForQuery(changes, fragment = "") {
  return urlWith({ ...Object.fromEntries([...QUERY_KEYS, "view"].map((key) => [key, null])), ...changes }, fragment);
}

export function search(format, signal) {
  const url = `api/search${urlWith({ view: null, all: "true", top: MOST_LISTED, format }, "")}`;
  const body = picture() && JSON.stringify({ image: picture().split(",")[1] });
  return request(url, body ? { method: "POST", headers: { "content-type": "application/json" }, body, signal } : { signal });
}

export async function fragmentFor(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error("the browser can't read that file; choose a PNG or JPEG picture of one word");
  });
  const zoom = Math.min(1, PICTURE_LIMITS.width / image.width, PICTURE_LIMITS.height / image.height);
  const canvas = Object.assign(document.createElement("canvas"), {
    width: Math.ceil(image.width * zoom),
    height: Math.ceil(image.height * zoom),
  });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return `#${canvas.toDataURL("image/jpeg", 0.85)}`;
}
