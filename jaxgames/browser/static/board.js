// The board: its picture, the cells that a person clicks, and the agent's numbers on them.

import { byId, element, fill, shape } from "./elements.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOST_TILES = 24;
const MOST_ARROWS = 4;

let shown, play, version;
let clicks = []; // the cells of a move that is not yet whole
let focused = 0;

export function drawBoard(state, onMove) {
  [shown, play] = [state, onMove];
  if (version !== state.version) [version, clicks] = [state.version, []];
  const { svg, text } = state.board;
  byId("board").hidden = byId("picture").hidden = !svg;
  Object.assign(byId("text"), { hidden: Boolean(svg), textContent: text });
  if (svg) {
    const [width, height] = size();
    const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    Object.assign(byId("picture"), { src, alt: text });
    byId("board").style.setProperty("--aspect", width / height || 1);
    byId("marks").setAttribute("viewBox", `0 0 ${width || 1} ${height || 1}`);
  }
  drawCells();
}

// Shows one column of the agent's numbers, or its best line.
export function drawMarks(thoughts, view, format) {
  const moves = view === "line" ? thoughts?.line : thoughts?.moves.filter((move) => move[view]);
  const marked = (moves ?? []).filter((move) => move.path.length);
  if (view !== "line") marked.sort((a, b) => b[view] - a[view]);
  const taken = new Set();
  const marks = marked.slice(0, marked[0]?.path[1] ? MOST_ARROWS : MOST_TILES).flatMap((move) => {
    const [to, from] = move.path.map(([name]) => cellNamed(name)).reverse();
    const isFaint = view === "policy" && move.policy < 0.005;
    if (taken.has(to) || isFaint) return [];
    taken.add(to);
    if (view === "line") return mark(from, to, `${moves.indexOf(move) + 1}`, "#7b2fbe", 0.9);
    const isValue = view.endsWith("values");
    const share = isValue ? Math.abs(move[view]) : move[view] / marked[0][view];
    return mark(from, to, format(view, move), move[view] < 0 ? "#c92a2a" : "#1c54b2", 0.55 + 0.4 * share);
  });
  byId("marks").replaceChildren(...marks);
}

function mark(from, to, label, colour, opacity) {
  const radius = 0.4 * Math.min(to.width, to.height, 32);
  const ends = from && { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
  const style = { stroke: colour, "stroke-width": 4, "stroke-linecap": "round", opacity: 0.6 * opacity };
  const fontSize = radius * Math.min(0.95, 3.1 / label.length);
  return [
    ...(from ? [shape("line", { ...ends, ...style })] : []),
    shape("circle", { cx: to.x, cy: to.y, r: radius, fill: colour, opacity }),
    shape("text", { x: to.x, y: to.y, fill: "#fff", "font-size": fontSize }, label),
  ];
}

function size() {
  const root = new DOMParser().parseFromString(shown.board.svg, "image/svg+xml").documentElement;
  return ["width", "height"].map((side) => parseFloat(root.getAttribute(side)));
}

const cellNamed = (name) => shown.board.cells.find((cell) => cell.name === name);
const startingWith = (cells) =>
  shown.moves.filter((move) => move.path.length && cells.every((name, n) => move.path[n]?.includes(name)));

function drawCells() {
  const [width, height] = shown.board.svg ? size() : [];
  const going = startingWith(clicks);
  const next = new Set(going.flatMap((move) => move.path[clicks.length] ?? []));
  const buttons = shown.board.cells.map((cell, place) => {
    const button = element("button", {
      ariaLabel: `${cell.name} ${cell.holds}`.trim(),
      tabIndex: place === focused ? 0 : -1,
      onclick: () => choose(cell.name),
      onfocus: () => ((focused = place), buttons.forEach((each) => (each.tabIndex = each === button ? 0 : -1))),
      onkeydown: (event) => steer(event, cell, buttons),
    });
    button.dataset.cell = cell.name;
    button.classList.toggle("open", next.has(cell.name));
    button.classList.toggle("target", next.has(cell.name) && clicks.length > 0);
    button.classList.toggle("chosen", clicks.includes(cell.name));
    const box = { left: cell.x / width, top: cell.y / height, width: cell.width / width, height: cell.height / height };
    for (const [name, share] of Object.entries(box)) button.style[name] = `${100 * share}%`;
    return button;
  });
  fill(byId("cells"), buttons);
  // Moves with no cell, and those that the same clicks make, as promotions do.
  const choices = clicks.length ? going : shown.moves;
  const whole = choices.filter((move) => move.path.length === clicks.length);
  fill(byId("choices"), whole.map((move) => element("button", { onclick: () => play(move.name) }, move.label)));
}

function choose(name) {
  const tries = clicks.at(-1) === name ? [] : [[...clicks, name], [name]];
  clicks = tries.find((cells) => startingWith(cells).length) ?? [];
  const whole = clicks.length ? startingWith(clicks).filter((move) => move.path.length === clicks.length) : [];
  if (whole.length === 1) (clicks = []), play(whole[0].name);
  drawCells();
  if (whole.length > 1) byId("choices").firstChild.focus();
}

function steer(event, from, buttons) {
  if (event.key === "Escape") (clicks = []), drawCells();
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  event.stopPropagation();
  const [right, down] = ARROWS[event.key];
  const costs = shown.board.cells.map(({ x, y }) => {
    const along = (x - from.x) * right + (y - from.y) * down;
    const across = (y - from.y) * right + (x - from.x) * down;
    return along > 1 ? along + 3 * Math.abs(across) - across / 100 : Infinity;
  });
  if (Math.min(...costs) < Infinity) buttons[costs.indexOf(Math.min(...costs))].focus();
}
