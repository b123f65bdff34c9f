// Every piece of the page is made here, from text nodes. No name is ever parsed as markup.

const byId = (id) => document.getElementById(id);

/** `el("td.number", {title}, "42")`. Children that are null or false are left out. */
function el(tagAndClasses, properties = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child != null && child !== false));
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

/** Simulated ports are told apart where they stand beside real ones. The masthead covers the rest. */
const mixedData = report.simulated && report.ports.some((port) => !port.simulated);
const portLabel = (port) => (mixedData && port.simulated ? `${port.label} (simulated)` : port.label);

function link(text, action) {
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return el("button.link", { onclick }, text);
}

/** Puts the first of `items` into `parent`, and returns a button that adds more of them. */
function showSome(parent, items, first, render) {
  const button = el("button.more");
  let shown = 0;
  const step = () => Math.min(items.length - shown, Math.max(20, shown));
  const add = (count) => {
    parent.append(...items.slice(shown, shown + count).map(render));
    shown = Math.min(items.length, shown + count);
    button.hidden = shown === items.length;
    const left = items.length - shown;
    button.textContent = `Show ${amount(step())} more${step() < left ? ` of ${amount(left)}` : ""}`;
  };
  button.onclick = () => add(step());
  add(first);
  return button;
}
