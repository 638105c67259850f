// A page in deep zoom, with the hits on it. `view` in the URL is book.page, or a hit's id.

import { watchMarker } from "./marker.js";
import { $, element, getJson, sentence } from "./page.js";
import { urlForQuery, urlWith } from "./query.js";

const WORDS_HIGH = 14;
let zoomer;
let shown;

export async function showViewer(view, hits, go) {
  if (!view) return $("#viewer").close();
  if (!$("#viewer").open) $("#viewer").showModal();
  zoomer ??= start(go);
  const [id, number] = view.split(".");
  const page = Number(number) || 1;
  const turn = (to) => go(urlWith({ view: to }), { replace: true });
  const current = hits.find((hit) => hit.id === view);
  const walk = hits.filter((hit) => !hit.snippet_only && (hit.confident || current?.confident === false));
  const place = walk.indexOf(current);
  $("#hit-controls").hidden = !walk.length;
  $("#hit-number").textContent = place < 0 ? "Hits" : `Hit ${place + 1} of ${walk.length}`;
  Object.assign($("#previous-hit"), { disabled: place < 1, onclick: () => turn(walk[place - 1].id) });
  Object.assign($("#next-hit"), { disabled: place + 1 >= walk.length, onclick: () => turn(walk[place + 1].id) });
  setMarking(false);
  try {
    const book = await getJson(`api/books/${encodeURIComponent(id)}`);
    $("#viewer-title").textContent = book.title;
    $("#page-count").textContent = `of ${book.pages}`;
    const toPage = (to) => turn(`${book.id}.${Math.min(Math.max(to, 1), book.pages)}`);
    Object.assign($("#page-number"), { value: page, max: book.pages, onchange: (event) => toPage(Number(event.target.value)) });
    Object.assign($("#previous-page"), { disabled: page <= 1, onclick: () => toPage(page - 1) });
    Object.assign($("#next-page"), { disabled: page >= book.pages, onclick: () => toPage(page + 1) });
    await open(book.id, page);
    highlight(walk.filter((hit) => hit.book_id === book.id && hit.page === page), current);
  } catch (error) {
    zoomer.close();
    shown = null;
    $("#viewer-note").textContent = sentence(error.message);
  }
}

async function open(book, page) {
  if (shown?.book === book && shown.page === page) return;
  const info = await getJson(`iiif/${book}/${page}/info.json`);
  shown = { book, page };
  await new Promise((opened) => {
    zoomer.addOnceHandler("open", opened);
    zoomer.open({ ...info, "@id": new URL(`iiif/${book}/${page}`, location).href });
  });
}

function highlight(hits, current) {
  const onPage = (box) => zoomer.viewport.imageToViewportRectangle(...box);
  zoomer.clearOverlays();
  for (const hit of hits) {
    const className = `highlight ${hit.confident ? "" : "unsure"} ${hit === current ? "current" : ""}`;
    for (const box of hit.parts ?? [hit.box]) zoomer.addOverlay(element("div", { className }), onPage(box));
  }
  if (current) {
    const [x, y, width, height] = current.box;
    const reach = (height * WORDS_HIGH) / 2;
    zoomer.viewport.fitBoundsWithConstraints(onPage([x - reach, y - reach, width + 2 * reach, height + 2 * reach]), true);
  }
}

function setMarking(on) {
  $("#mark").ariaPressed = on;
  $("#marker").hidden = !on;
  $("#viewer-note").textContent = on ? "Drag a box around a word. By keyboard: arrows move it, Shift and arrows size it, Enter searches." : "";
  if (on) $("#marker").focus();
}

function start(go) {
  const viewer = OpenSeadragon({
    element: $("#deep-zoom"), drawer: "canvas", showNavigationControl: false, maxZoomPixelRatio: 3,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
  });
  viewer.canvas.setAttribute("role", "application");
  viewer.canvas.ariaLabel = "The page. Arrow keys move it, plus and minus zoom.";
  viewer.addHandler("tile-load-failed", () => { $("#viewer-note").textContent = "The scan of this page is missing. Ask the library to restore it."; });
  $("#zoom-in").onclick = () => viewer.viewport.zoomBy(1.5).applyConstraints();
  $("#zoom-out").onclick = () => viewer.viewport.zoomBy(1 / 1.5).applyConstraints();
  $("#mark").onclick = () => setMarking($("#marker").hidden);
  $("#close").onclick = $("#viewer").oncancel = () => go(urlWith({ view: null }), { replace: true });
  watchMarker($("#marker"), (corners) => {
    if (!shown) return;
    const [a, b] = corners.map(([x, y]) => viewer.viewport.viewerElementToImageCoordinates(new OpenSeadragon.Point(x, y)));
    go(urlForQuery({ ...shown, box: [a.x, a.y, b.x - a.x, b.y - a.y].map(Math.round).join(",") }));
  });
  return viewer;
}
