// Connects the controls and the keyboard to a Player.

/** Moves a <select> on by some options, as if the user had. */
function shift(select, by) {
  const index = clamp(select.selectedIndex + by, 0, select.length - 1);
  if (index === select.selectedIndex) return;
  select.selectedIndex = index;
  select.dispatchEvent(new Event("change"));
}

function keyActions(player, event) {
  const leap = event.shiftKey ? Math.ceil(player.run.steps / 20) : 1;
  const neighbour = (by) => {
    if (!player.chosen) return;
    const { track, neuron } = player.chosen;
    player.choose(track, clamp(neuron + by, 0, track.size - 1));
  };
  return {
    " ": () => player.toggle(),
    arrowleft: () => player.seek(player.step - leap),
    arrowright: () => player.seek(player.step + leap),
    arrowup: () => neighbour(-1),
    arrowdown: () => neighbour(1),
    home: () => player.seek(0),
    end: () => player.seek(Infinity),
    pageup: () => shift(byId("runs"), -1),
    pagedown: () => shift(byId("runs"), 1),
    "[": () => shift(byId("speed"), -1),
    "]": () => shift(byId("speed"), 1),
    "-": () => player.zoom(0.5),
    "+": () => player.zoom(2),
    "=": () => player.zoom(2),
    t: () => byId("theme").click(),
    f: () => byId("full").click(),
    "?": () => byId("help").click(),
    escape: () => document.querySelector(".enlarged .enlarge")?.click(),
  };
}

/** Whether the control that has the focus needs the key itself. */
function isTaken({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || byId("keys").open) return true;
  if (target.id === "neuron-index") return key !== " ";
  if (target.tagName === "SELECT") return key === "ArrowUp" || key === "ArrowDown";
  return target.tagName === "BUTTON" && key === " ";
}

function connect(player) {
  byId("play").onclick = () => player.toggle();
  byId("scrubber").oninput = (event) => player.seek(event.target.valueAsNumber);
  byId("zoom-in").onclick = () => player.zoom(2);
  byId("zoom-out").onclick = () => player.zoom(0.5);
  byId("runs").onchange = (event) => player.open(event.target.selectedIndex);
  byId("help").onclick = () => byId("keys").showModal();
  byId("full").onclick = () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen();
  byId("theme").onclick = () => {
    const { dataset } = document.documentElement;
    dataset.theme = dataset.theme === "light" ? "dark" : "light";
    player.invalidate();
  };
  new ResizeObserver(() => player.invalidate()).observe(document.body);
  // After a click, space should play, and not press that button again.
  addEventListener("click", (event) => event.detail > 0 && event.target.closest("button")?.blur());
  addEventListener("keydown", (event) => {
    const action = keyActions(player, event)[event.key.toLowerCase()];
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action();
  });
}

/** A long path by its last folder and name. */
const shorten = (path) => (path.length > 30 ? path.replace(/^.+(?=\/[^/]+\/[^/]+$)/, "…") : path);

const data = JSON.parse(byId("data").textContent);
byId("title").textContent = data.title;
if (typeof DecompressionStream === "undefined") {
  byId("run-name").textContent =
    "This browser is too old for this page: it lacks DecompressionStream.";
} else {
  byId("runs").replaceChildren(...data.runs.map((run) => element("option", "", shorten(run.name))));
  byId("runs").hidden = data.runs.length === 1;
  byId("run-name").textContent = data.runs.length === 1 ? shorten(data.runs[0].name) : "";
  const player = new Player(data);
  await player.open(0);
  connect(player);
}
