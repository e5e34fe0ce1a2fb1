// The confusion matrix. Its cells are [label, prediction, count], and those of 0 are left out. A
// prediction of -1 is none, and has a column of its own on the right.

const className = (index) => (index < 0 ? "unanswered" : data.classes[index] ?? String(index));

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

function matrixPicture(cells, totals) {
  const size = totals.length;
  const side = Math.min(Math.max(44 * size, 260), 440);
  const cell = side / size;
  const names = totals.map((_, index) => shortened(className(index), 18));
  const longest = names.reduce((most, name) => Math.max(most, name.length), 0);
  const turned = 4 + 7.5 * longest > Math.max(cell, 34);
  const unanswered = cells.some(([, column]) => column < 0);
  const spare = Math.max(cell, 72); // The room for that column and its name.
  const left = 28 + 6.5 * longest;
  const below = turned ? 36 + 4.8 * longest : 42;
  const picture = svg("svg", { viewBox: `0 0 ${left + side + (unanswered ? 8 + spare : 0)} ${side + below}`,
    role: "img", "aria-label": "Confusion matrix" },
  svg("rect", { class: "plot", x: left, width: side, height: side }),
  label(0, 0, "middle", "label", { transform: `translate(7 ${side / 2}) rotate(-90)` }),
  label(left + side / 2, side + below - 7, "middle", "prediction"));

  for (let i = 0; i < size; i += Math.ceil(Math.max(16, turned ? 0 : 4 + 7.5 * longest) / cell)) {
    const middle = (i + 0.5) * cell;
    picture.append(label(left - 6, middle, "end", names[i]),
      label(0, 0, turned ? "end" : "middle", names[i],
        { transform: `translate(${left + middle} ${side + 11}) rotate(${turned ? -45 : 0})` }));
  }
  const spareX = left + side + 8 + (spare - cell) / 2;
  if (unanswered) {
    picture.append(svg("rect", { class: "plot", x: spareX, width: cell, height: side }),
      label(spareX + cell / 2, side + 11, "middle", className(-1)));
  }
  const gap = cell > 12 ? 1 : 0;
  const width = Math.max(cell - 2 * gap, 1.5);
  for (const [row, column, count] of cells) {
    const share = count / totals[row];
    const [x, y] = [column < 0 ? spareX : left + column * cell, row * cell];
    const outcome = column < 0 ? className(column) : `taken for ${className(column)}`;
    const about = `${className(row)} ${outcome}: ${whole(count)} of ${whole(totals[row])}`;
    picture.append(svg("rect", { class: row === column ? "cell right" : "cell", x: x + gap, y: y + gap,
      width, height: width, rx: 3 * gap, opacity: 0.2 + 0.8 * share }, svg("title", {}, about)));
    if (cell < 8 + 6.5 * String(count).length || cell < 16) continue;
    picture.append(label(x + cell / 2, y + cell / 2, "middle", String(count),
      { class: share > 0.55 ? "count strong" : "count" }));
  }
  return picture;
}

function showMistakes(cells, totals, unit) {
  const worst = cells.filter(([row, column]) => row !== column).sort((a, b) => b[2] - a[2]).slice(0, 8);
  byId("mistakes").hidden = worst.length === 0;
  byId("mistakes").append(table(["label", "prediction", unit], worst.map(([row, column, count]) =>
    [className(row), className(column), `${whole(count)} of ${whole(totals[row])}`])));
}

function showConfusion({ split, split_size: splitSize, samples: shown, by_step: byStep, cells }) {
  const size = cells.reduce((most, [row, column]) => Math.max(most, row + 1, column + 1),
    data.classes.length);
  const totals = new Array(size).fill(0);
  for (const [row, , count] of cells) totals[row] += count;
  const played = sum(totals);
  const right = sum(cells.map(([row, column, count]) => (row === column ? count : 0)));
  const unanswered = sum(cells.map(([, column, count]) => (column < 0 ? count : 0)));
  const part = byStep ? shown : played;
  const samples = counted(splitSize, `${split} sample`);
  byId("confusion").querySelector(".note").textContent =
    `best.h5 on ${part < splitSize ? `${whole(part)} of the` : "the"} ${samples}: ` +
    `${whole(right)}${byStep ? ` of ${counted(played, "step")}` : ""} right (${percent(right / played)})` +
    (unanswered > 0 ? `; ${whole(unanswered)} unanswered, because all outputs tie` : "") +
    ". Shades are shares of a row. " +
    "It is played in full precision, so it may differ a little from the curves.";
  byId("confusion").append(matrixPicture(cells, totals));
  showMistakes(cells, totals, byStep ? "steps" : "samples");
}
