// The hits of a search, their counts by book, and the reader's marks on them.

import { $, counted, element } from "./page.js";

const AT_A_TIME = 24;

export const titleOf = (hit) => hit.title || hit.book;

export function showResults(answer, marks, actions) {
  const sure = answer.hits.filter((hit) => hit.confident);
  const unsure = answer.hits.filter((hit) => !hit.confident);
  const more = () => {
    const shown = $("#hits").children.length;
    $("#hits").append(...sure.slice(shown, shown + AT_A_TIME).map((hit) => card(hit, marks, actions)));
    $("#more-hits").hidden = shown + AT_A_TIME >= sure.length;
  };
  $("#hits").replaceChildren();
  $("#more-hits").onclick = more;
  more();
  Object.assign($("#unsure"), { hidden: !unsure.length, open: false });
  $("#unsure summary").textContent = counted(unsure.length, "less likely hit");
  $("#unsure ol").replaceChildren(...unsure.map((hit) => card(hit, marks, actions)));

  const titles = new Map(sure.map((hit) => [hit.book_id, titleOf(hit)]));
  const counts = Object.entries(answer.counts).filter(([id]) => titles.has(id)).sort((a, b) => b[1] - a[1]);
  $("#by-book").hidden = !counts.length;
  $("#by-book ul").replaceChildren(...counts.map(([id, count]) => {
    const title = element("bdi", {}, titles.get(id));
    return element("li", {}, element("button", { title: "Search only this book", onclick: () => actions.narrow(id) }, title, element("small", {}, `${count}`)));
  }));
}

export function summary(answer) {
  const offline = answer.partial ? ` ${counted(answer.missing.length, "book")} could not be searched just now; try again shortly.` : "";
  return tally(answer) + offline;
}

function tally(answer) {
  const counts = Object.values(answer.counts);
  const total = counts.reduce((sum, count) => sum + count, 0);
  if (!total) return "No confident match. Look at the less likely hits, try another spelling, or use * for part of a word.";
  const listed = answer.hits.filter((hit) => hit.confident).length;
  const rest = listed < total ? ` ${listed.toLocaleString("en")} are listed.` : "";
  return `${answer.complete ? "" : "Over "}${counted(total, "hit")} in ${counted(counts.length, "book")} (${Math.ceil(answer.ms)} ms).${rest}`;
}

function card(hit, marks, actions) {
  const place = `${titleOf(hit)}, page ${hit.page}`;
  const picture = element("img", { loading: "lazy", alt: `Hit in ${place}`, width: 480, height: 84 });
  picture.onerror = () => picture.replaceWith(element("span", { className: "no-picture" }, "The scan is missing"));
  picture.src = `api/cutouts/${hit.id}?confident=${hit.confident}`;
  const opener = hit.snippet_only
    ? element("div", { className: "open" }, picture)
    : element("button", { className: "open", onclick: () => actions.open(hit) }, picture);
  const details = element("small", {}, `p. ${hit.page} · ${hit.snippet_only ? "snippet only · " : ""}guess: `, element("bdi", {}, hit.guess));
  const buttons = [["right", "✓"], ["wrong", "✗"]].map(([kind, sign]) => {
    const button = element("button", { className: kind, title: `Mark as ${kind}`, ariaLabel: `Mark as ${kind}: ${place}`, value: kind }, sign);
    button.onclick = () => {
      marks.get(hit.id) === kind ? marks.delete(hit.id) : marks.set(hit.id, kind);
      press();
      actions.marked();
    };
    return button;
  });
  const press = () => buttons.forEach((button) => { button.ariaPressed = marks.get(hit.id) === button.value; });
  press();
  const where = element("span", { className: "where" }, element("bdi", { title: titleOf(hit) }, titleOf(hit)), details);
  return element("li", {}, opener, element("div", { className: "caption" }, where, ...buttons));
}
