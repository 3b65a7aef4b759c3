// Shows what the server says, and sends it what the person does. It keeps no game of its own.

import { drawBoard, drawMarks } from "./board.js";
import { byId, element, fill, shape } from "./elements.js";

const ROWS = 6;

let state = { serial: 0 };

function send(name, value) {
  const body = JSON.stringify({ name, value, version: state.version });
  return fetch("command", { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

function format(column, move) {
  const number = move[column];
  if (number === null) return "";
  if (column === "policy") return `${Math.round(100 * number)}%`;
  return column === "visits" ? `${number}` : `${number > 0 ? "+" : ""}${number.toFixed(2)}`;
}

const link = (text, onclick) => element("button", { onclick }, text);

function draw() {
  document.title = `${state.game}: jaxgames`;
  for (const id of ["title", "status", "message", "work", "about"]) byId(id).textContent = state[id];
  for (const mode of ["play", "analysis"]) byId(mode).hidden = state.mode !== mode;
  drawBoard(state, (name) => send("move", name));
  drawThoughts();
  (state.mode === "play" ? drawPlay : drawAnalysis)();
}

function drawThoughts() {
  const { thoughts } = state;
  byId("show-label").hidden = state.shows_thoughts === null;
  byId("show").checked = state.shows_thoughts;
  byId("thoughts").hidden = !thoughts;
  const views = [...(thoughts?.columns ?? []), ["line", "Best line"], ["nothing", "Nothing"]];
  const view = (views.find(([name]) => name === sessionStorage.view) ?? views[0])[0];
  drawMarks(thoughts, view, format);
  if (!thoughts) return;
  byId("view").replaceChildren(...views.map(([name, title]) => new Option(title, name, false, name === view)));
  byId("value").textContent = thoughts.value;
  byId("line").textContent = thoughts.line.map((move) => move.name).join(" ");
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const cellsOf = (move) => [
    link(move.name, () => send("move", move.name)),
    ...thoughts.columns.map(([name]) => format(name, move)),
  ];
  const titles = ["Move", ...thoughts.columns.map(([, title]) => title)];
  fill(byId("table"), [row("th", titles), ...thoughts.moves.slice(0, ROWS).map((move) => row("td", cellsOf(move)))]);
}

function drawPlay() {
  byId("undo").disabled = !state.can_undo;
  byId("resign").disabled = !state.can_resign;
  state.sides.forEach((side, n) => (byId(`start-${n}`).textContent = `New game as ${side}`));
  fill(byId("history"), state.history.map((name) => element("li", {}, name)));
  byId("history").scrollTop = byId("history").scrollHeight;
}

function drawAnalysis() {
  const { graph, history, at, mistakes } = state;
  const item = (text, number) => element("li", {}, link(text, () => send("go", number)));
  fill(byId("history"), history.map((name, n) => item(name, n + 1)));
  byId("history").children[at - 1]?.setAttribute("aria-current", "step");
  fill(byId("mistakes"), mistakes.map(([number, text]) => item(text, number)));
  byId("graph-title").textContent = `Value for ${state.sides[0]}${graph ? "" : `: ${state.progress ?? "to come"}`}`;
  const x = (number) => (400 * number) / Math.max(history.length, 1);
  const line = (first, last, stroke, width) => {
    const points = graph.slice(first, last + 1).map((value, n) => `${x(first + n)},${50 - 47 * value}`);
    return shape("polyline", { points: points.join(" "), fill: "none", stroke, "stroke-width": width });
  };
  byId("graph").replaceChildren(
    shape("path", { d: `M0 50H400M${x(at)} 0V100`, stroke: "gray" }),
    ...(graph ? [line(0, graph.length, "#3b82f6", 2), ...mistakes.map(([n]) => line(n, n + 1, "#e03131", 3))] : []),
  );
}

const commands = {
  undo: () => send("undo"),
  resign: () => send("resign"),
  "start-0": () => send("start", 0),
  "start-1": () => send("start", 1),
  first: () => send("go", 0),
  back: () => send("step", -1),
  forward: () => send("step", 1),
  last: () => send("go", state.history.length),
  stop: () => send("stop"),
  show: () => send("thoughts", byId("show").checked),
  graph: (event) => send("go", Math.round((state.history.length * event.offsetX) / byId("graph").clientWidth)),
};
for (const [id, command] of Object.entries(commands)) byId(id).onclick = command;
byId("view").onchange = () => ((sessionStorage.view = byId("view").value), drawThoughts());
byId("typed").onsubmit = (event) => {
  event.preventDefault();
  send("move", byId("move").value);
  byId("move").value = "";
};
document.onkeydown = (event) => {
  const id = { ArrowLeft: "back", ArrowRight: "forward", Home: "first", End: "last" }[event.key];
  const isTaken = event.altKey || event.metaKey || event.target.matches("#move, select");
  if (id && state.mode === "analysis" && !isTaken) event.preventDefault(), commands[id]();
};

try {
  while (!state.closed) {
    state = await (await fetch(`state?after=${state.serial}`)).json();
    draw();
  }
} finally {
  byId("work").textContent = "jaxgames has stopped.";
}
