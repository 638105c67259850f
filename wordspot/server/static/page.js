// Small helpers for the page. Text only ever goes in as text.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("the server does not answer; check the connection and try again");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ error: `the server answered ${response.status}; try again` }));
  throw new Error(problem.error);
}

export const getJson = async (url) => (await request(url)).json();

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
