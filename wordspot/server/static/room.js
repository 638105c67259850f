// The reading room. Every action changes the URL, and the page is drawn from the URL alone.

import { $, counted, element, getJson, sentence } from "./page.js";
import { fragmentFor, isSearch, parameters, picture, search, urlForQuery, urlWith } from "./query.js";
import { showResults, summary } from "./results.js";
import { buildFilters, chosenFilters, showFilters, showShelf } from "./shelf.js";
import { showViewer } from "./viewer.js";

const library = getJson("api/library");
const marks = new Map();
let drawn, running;
let hits = [];

function go(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  draw();
}

function tell(text, failed = false) {
  Object.assign($("#status"), { textContent: text, className: failed ? "failed" : "" });
}

function fail(error) {
  if (error.name !== "AbortError") tell(sentence(error.message), true);
}

async function draw() {
  const wanted = urlWith({ view: null });
  if (wanted !== drawn) {
    drawn = wanted;
    if (!parameters().get("view")) showViewer(null);
    await drawMain().catch((error) => {
      if (error.name === "AbortError") return;
      drawn = null;
      $("#results").hidden = $("#tools").hidden = true;
      fail(error);
    });
    $("main").ariaBusy = drawn !== wanted && drawn !== null;
  }
  showViewer(parameters().get("view"), hits, go);
}

async function drawMain() {
  running?.abort();
  running = new AbortController();
  const asked = parameters();
  hits = [];
  $("#text").value = asked.get("q") ?? "";
  $("#order").value = asked.get("order") ?? "score";
  document.title = asked.get("q") ? `${asked.get("q")} · wordspot` : "wordspot";
  const region = asked.get("box") && `iiif/${encodeURIComponent(asked.get("book"))}/${Number(asked.get("page"))}/${encodeURIComponent(asked.get("box").replace(/-\d+/g, "0"))}`;
  const example = picture() ?? (region && `${region}/!512,96/0/default.jpg`);
  Object.assign($("#example"), example ? { src: example, hidden: false } : { hidden: true });
  $("#shelf").hidden = isSearch();
  library.then(() => showFilters(go)).catch(fail);
  if (!isSearch()) {
    $("#results").hidden = $("#tools").hidden = true;
    const [{ pages }, books] = await Promise.all([library, showShelf(go)]);
    const welcome = `${counted(pages, "page")} to search. Type a word, paste a picture of one, or open a book and mark one.`;
    return tell(books ? welcome : "No books here. Remove a filter, or ask the library to add some.");
  }
  tell("Searching…");
  $("main").ariaBusy = true;
  const answer = await (await search("json", running.signal)).json();
  hits = answer.hits;
  marks.clear();
  for (const kind of ["right", "wrong"]) for (const id of asked.getAll(kind)) marks.set(id, kind);
  showResults(answer, marks, {
    open: (hit) => go(urlWith({ view: hit.id })),
    narrow: (id) => go(urlWith({ books: id })),
    marked: () => { $("#again").hidden = false; },
  });
  $("#results").hidden = $("#tools").hidden = false;
  $("#again").hidden = true;
  tell(summary(answer));
}

function showPicture(file) {
  if (file) fragmentFor(file).then((fragment) => go(urlForQuery({}, fragment)), fail);
}

$("#ask").onsubmit = (event) => {
  event.preventDefault();
  go(urlForQuery({ q: $("#text").value.trim() }));
};
$("#filter-form").onsubmit = (event) => {
  event.preventDefault();
  go(urlWith({ where: chosenFilters(), script: $("#script").value, scheme: $("#script").value && $("#scheme").value }));
};
$("#order").onchange = () => go(urlWith({ order: $("#order").value }));
$("#again").onclick = () => {
  const marked = (kind) => [...marks].filter(([, mark]) => mark === kind).map(([id]) => id);
  go(urlWith({ right: marked("right"), wrong: marked("wrong") }));
};
$("#export").onclick = () => search("csv").then(async (response) => {
  element("a", { href: URL.createObjectURL(await response.blob()), download: "wordspot-hits.csv" }).click();
}).catch(fail);
$("#choose").onclick = () => $("#upload").click();
$("#upload").onchange = (event) => {
  showPicture(event.target.files[0]);
  event.target.value = "";
};
document.onpaste = (event) => showPicture(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") showPicture(event.dataTransfer.files[0]);
};
window.onpopstate = draw;

library.then(({ fields }) => buildFilters(fields), fail);
draw();
