const table = document.getElementById("settings");
for (const head of table.tHead.rows[0].cells) {
  head.addEventListener("click", () => {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of head.parentNode.cells) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[head.cellIndex];
      return { row, text: cell.textContent, value: parseFloat(cell.dataset.order ?? cell.textContent) };
    });
    // Cells that are no number come last either way.
    keyed.sort((a, b) =>
      isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value || a.text.localeCompare(b.text)));
    table.tBodies[0].append(...keyed.map(({ row }) => row));
  });
}
