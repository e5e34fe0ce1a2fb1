// A histogram for each array of weights.

function histogramFigure(h) {
  const title = h.kind === "weight" ? h.layer : `${h.layer} · ${h.kind.replaceAll("_", " ")}`;
  const figure = html("figure", {}, html("h3", {}, title));
  const total = sum(h.counts);
  if (h.not_finite > 0) figure.append(note(`${whole(h.not_finite)} are not finite.`));
  if (total === 0) return figure;

  const edge = (bin) => h.start + bin * h.width;
  const { picture, box, x, y } = frame({
    width: 320, height: 160, title: `Weights of ${title}`, xText: number, yText: percent,
    xScale: linearScale(h.start, edge(h.counts.length), { widen: false }),
    yScale: linearScale(0, Math.max(...h.counts) / total),
  });
  h.counts.forEach((count, bin) => {
    if (count === 0) return;
    const height = Math.max(box.bottom - y(count / total), 0.75);
    picture.append(svg("rect", { class: "bin", style: colourOf(layerIndex(h.layer)), x: x(edge(bin)),
      y: box.bottom - height, width: x(edge(bin + 1)) - x(edge(bin)) - 0.6, height },
    svg("title", {}, `${number(edge(bin))} to ${number(edge(bin + 1))}: ${whole(count)}`)));
  });
  figure.append(picture, html("figcaption", { class: "muted note" },
    `${counted(total, "weight")} from ${number(h.lowest, 3)} to ${number(h.highest, 3)}`, html("br"),
    `mean ${number(h.mean, 3)}, deviation ${number(h.deviation, 3)}, ${percent(h.zeros / total, 2)} zero`));
  return figure;
}
