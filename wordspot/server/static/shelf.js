// The books of the library, and the filters on them.

import { $, counted, element, getJson } from "./page.js";
import { parameters, urlWith } from "./query.js";

const AT_A_TIME = 24;
const label = (field) => field[0].toUpperCase() + field.slice(1).replaceAll("_", " ");

export async function showShelf(go, offset = 0) {
  const wanted = new URLSearchParams([["top", AT_A_TIME], ["offset", offset], ...parameters().getAll("where").map((where) => ["where", where])]);
  const { total, books } = await getJson(`api/books?${wanted}`);
  $("#shelf ul")[offset ? "append" : "replaceChildren"](...books.map((book) => spine(book, go)));
  Object.assign($("#more-books"), { hidden: offset + AT_A_TIME >= total, onclick: () => showShelf(go, offset + AT_A_TIME) });
  return total;
}

function spine(book, go) {
  const { author, year, language } = book.metadata;
  const facts = [author, year, language, counted(book.pages, "page"), book.access === "open" ? "" : "snippets only"];
  const words = element("span", {}, element("strong", { dir: "auto" }, book.title), element("small", {}, facts.filter(Boolean).join(" · ")));
  if (book.access !== "open") return element("li", {}, element("div", { className: "open" }, words));
  const cover = element("img", { loading: "lazy", alt: "", src: `iiif/${book.id}/1/full/160,/0/default.jpg`, onerror: () => cover.remove() });
  return element("li", {}, element("button", { className: "open", onclick: () => go(urlWith({ view: `${book.id}.1` })) }, cover, words));
}

export function buildFilters(fields) {
  $("#fields").replaceChildren(...Object.entries(fields).map(([field, values], number) => {
    const input = element("input", { name: field, dir: "auto", placeholder: field === "year" ? "1700..1799" : "" });
    input.setAttribute("list", `values-${number}`);
    const choices = element("datalist", { id: `values-${number}` }, ...values.map((value) => element("option", { value })));
    return element("label", {}, label(field), input, choices);
  }));
}

export function chosenFilters() {
  return [...$("#fields").querySelectorAll("input")].filter((input) => input.value.trim()).map(({ name, value, list }) => {
    const exact = value.includes("..") || [...list.options].some((option) => option.value === value);
    return `${name}${exact ? "=" : "~"}${value.trim()}`;
  });
}

export async function showFilters(go) {
  const conditions = parameters().getAll("where").map((where) => where.match(/^(.*?)[=~](.*)$/s) ?? [where, where, ""]);
  for (const input of $("#fields").querySelectorAll("input")) {
    input.value = conditions.find(([, field]) => field === input.name)?.[2] ?? "";
  }
  $("#script").value = parameters().get("script") ?? "";
  $("#scheme").value = parameters().get("scheme") ?? "iast";
  const chip = (key, value, text) => {
    const onclick = () => go(urlWith({ [key]: parameters().getAll(key).filter((other) => other !== value) }));
    return element("button", { onclick, ariaLabel: `${text}: remove this filter` }, element("bdi", {}, text), " ×");
  };
  const book = async (id) => chip("books", id, await getJson(`api/books/${encodeURIComponent(id)}`).then(({ title }) => title, () => id));
  $("#chips").replaceChildren(
    ...await Promise.all(parameters().getAll("books").map(book)),
    ...conditions.map(([where, field, value]) => chip("where", where, `${field}: ${value}`)),
    ...parameters().getAll("script").map((script) => chip("script", script, `typed for ${script}`)),
  );
}
