// Every piece of the page is made here, from text nodes. No name is ever parsed as markup.

const byId = (id) => document.getElementById(id);

/** `el("td.number", {title}, "42")`. Children that are null or false are left out. */
function el(tagAndClasses, properties = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  if (classes.length > 0) node.classList.add(...classes);
  node.append(...children.flat(2).filter((child) => child != null && child !== false));
  return node;
}

function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

const CAUSE_COLOURS = {
  incast: "#c2410c",
  fabric_congestion: "#a16207",
  sender_throttled: "#7c3aed",
  cc_ignored: "#be185d",
  slow_receiver: "#0e7490",
  pfc_victim: "#4338ca",
  receiver_not_ready: "#4d7c0f",
  loss: "#b91c1c",
  credit_stall: "#92400e",
  late_host: "#0f766e",
  slow_sender: "#1d4ed8",
  link_errors: "#9f1239",
  link_flap: "#9f1239",
  link_down: "#9f1239",
  link_degraded: "#9f1239",
  pcie_degraded: "#9f1239",
  overheating: "#9f1239",
};
const causeColour = (cause) => CAUSE_COLOURS[cause] ?? "#57606a";
const causeChip = (cause) => coloured(el("span.chip", {}, cause), causeColour(cause));

/** A name that loses its start where there is no room, since names differ at their ends. */
const clipped = (name, title = name) => el("span.clipped", { title }, el("bdi", {}, name));

const figure = (value, label) => el("div.figure", {}, el("b", {}, value), el("span", {}, label));
const sentences = (all) => el("ul", {}, all.map((sentence) => el("li", {}, sentence)));
const adviceOf = ({ advice }) => el("p", {}, el("b", {}, "What to check: "), advice);
const severityBadge = (severity) => el(`span.severity.${severity}`, {}, severity);

function card(cause, subject, headline, actions, ...body) {
  const heading = el("div.heading", {}, causeChip(cause),
    el("h3", {}, el("span.port", {}, subject), capitalised(headline)), el("span.actions", {}, actions));
  return coloured(el("article.card", {}, heading, ...body), causeColour(cause));
}

function link(text, action, id) {
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return el("button.link", { onclick, ...(id && { id }) }, text);
}

/** Replaces the children of `parent`. If one had the focus, the new one with its id gets it. */
function rebuild(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement.id : "";
  parent.replaceChildren(...children);
  byId(focused)?.focus({ preventScroll: true });
}

/** Puts the first of `items` into `parent`, and returns a button that adds more of them. */
function showSome(parent, items, first, render) {
  const button = el("button.more");
  let shown = 0;
  const step = () => Math.min(items.length - shown, Math.max(20, shown));
  const add = (count) => {
    const nodes = items.slice(shown, shown + count).map(render);
    parent.append(...nodes);
    shown += nodes.length;
    button.hidden = shown === items.length;
    const left = items.length - shown;
    button.textContent = `Show ${amount(step())} more${step() < left ? ` of ${amount(left)}` : ""}`;
    return nodes;
  };
  button.onclick = () => {
    const [next] = add(step());
    if (!button.hidden) return;
    // A hidden button cannot keep the focus, and the keyboard would start again from the top.
    if (next.tabIndex < 0) next.tabIndex = -1;
    next.focus({ preventScroll: true });
  };
  add(first);
  return button;
}

/** The box of notes on what limits the result. */
function renderCaveats(caveats) {
  const list = el("ul");
  byId("caveats").hidden = caveats.length === 0;
  byId("caveats").append(list, showSome(list, caveats, 3, (sentence) => el("li", {}, sentence)));
}
