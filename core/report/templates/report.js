for (const chart of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  layout.font = { family: getComputedStyle(chart).fontFamily, size: 11, color: "#4A5568" };
  Plotly.newPlot(chart, data, layout, { displayModeBar: false });
}
