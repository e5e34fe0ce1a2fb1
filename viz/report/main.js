// Puts the page together.

function showSummary() {
  const { shape, steps, dt_ms: dt } = data.input;
  const parameters = sum(data.layers.map((layer) => layer.parameters));
  byId("name").textContent = data.name;
  byId("about").textContent = [[shape, ...data.layers.map((layer) => layer.shape)].join(" → "),
    counted(parameters, "parameter"), `${counted(steps, "step")} of ${number(dt)} ms`].join("  ·  ");

  const tile = (title, value, detail) => byId("tiles").append(html("div", { class: "card" },
    html("span", { class: "muted" }, title), html("strong", {}, value),
    html("span", { class: "muted" }, detail)));
  const best = (series) => series.values[data.best_epoch - 1];
  const validated = present(data.loss[1]);
  tile("best epoch", `${whole(data.best_epoch)} of ${whole(epochs)}`,
    validated ? "by the validation samples" : "by training loss");
  data.loss.forEach((loss, split) => {
    const accuracy = best(data.accuracy[split]);
    if (accuracy !== null) {
      tile(`${loss.name} accuracy`, percent(accuracy), `loss ${number(best(loss))}, at the best epoch`);
    } else if (present(loss)) {
      tile(`${loss.name} loss`, number(best(loss)), "at the best epoch");
    }
  });
  const stopped = epochs < data.planned_epochs
    ? `stopped after ${whole(epochs)} of ${counted(data.planned_epochs, "epoch")}` : "";
  tile("time", duration(sum(data.seconds)), [data.device, stopped].filter(Boolean).join(", "));

  byId("layers").append(table(["layer", "type", "neuron", "output", "parameters"],
    data.layers.map((layer) =>
      [layer.name, layer.type, layer.neuron || "–", layer.shape, whole(layer.parameters)])));
}

function showDeadNeurons({ samples, layers }) {
  const card = byId("dead-neurons");
  card.hidden = layers.length === 0;
  card.querySelector(".note").textContent =
    `Neurons of best.h5 that never fire on ${counted(samples, "training sample")}.`;
  card.append(table(["layer", "neurons", "dead", "share"], layers.map(({ name, neurons, dead }) =>
    [name, whole(neurons), whole(dead), percent(dead / neurons)])));
}

function showEpochs() {
  const slider = byId("epoch");
  const cards = epochCards(choose);
  function choose(epoch) {
    slider.value = epoch;
    byId("epoch-shown").value = epoch === data.best_epoch ? `${whole(epoch)} (best)` : whole(epoch);
    for (const card of cards) card.show(epoch);
  }
  byId("curves").append(...cards.map((card) => card.element));
  slider.max = epochs;
  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  byId("to-best").addEventListener("click", () => choose(data.best_epoch));
  choose(data.best_epoch);
}

byId("theme").addEventListener("click", () => {
  const light = document.documentElement.dataset.theme !== "light";
  document.documentElement.dataset.theme = light ? "light" : "dark";
  byId("theme").textContent = light ? "Dark" : "Light";
});

showSummary();
showEpochs();
showDeadNeurons(data.dead_neurons);
byId("settings").hidden = data.settings === "";
byId("settings").querySelector("pre").textContent = data.settings;
byId("weights").hidden = data.weights.length === 0;
byId("weights").querySelector(".grid").append(...data.weights.map(histogramFigure));
byId("confusion").hidden = data.confusion === null;
if (data.confusion !== null) showConfusion(data.confusion);
