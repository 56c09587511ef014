export const byId = (id) => document.getElementById(id);

// Text reaches the page only as text nodes, never as markup.
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const count = (number) => number.toLocaleString("en");
