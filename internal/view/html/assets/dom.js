// Makes elements. Text from the recording is only ever set as text.

/**
 * Appends an HTML element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {Element} parent
 * @param {K} tag
 * @param {string} className
 * @param {string} [text]
 */
function append(parent, tag, className, text) {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text ?? "";
  return parent.appendChild(element);
}

/**
 * Appends an SVG element.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string|number>} attributes
 * @param {string} [text]
 */
function shape(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  if (text) element.textContent = text;
  return parent.appendChild(element);
}

/**
 * Appends a name after a sample of its colour.
 * @param {Element} parent
 * @param {{name: string, colour: string, shape: string}} entry
 */
function appendKey(parent, entry) {
  const key = append(parent, "span", `key ${entry.shape}`, entry.name);
  key.style.setProperty("--c", `var(--${entry.colour})`);
}

/**
 * Returns the first element that matches a selector, where the page always has one.
 * @param {Element} parent
 * @param {string} selector
 */
function part(parent, selector) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}
