// Everything this page has seen, over all streams and models, kept for the CSV download.

import { columnNames, csvLine, rowsOf } from "./openface.js";

export const MAX_ROWS = 100_000; // about 55 minutes of one face at 30 fps
// Frames and face ids count from the start again in each run, and a download can hold many.
const RUN = "run";

export class Recording {
  #table = null;
  #rows = [];
  #count = 0;
  #classes = new Set();
  #aus = new Set();
  #layouts = new Map();

  get empty() {
    return this.#count === 0;
  }

  get overflowed() {
    return this.#count > MAX_ROWS;
  }

  /** `table` is the server's description of the columns. */
  add(table, frame, { classes, aus }) {
    this.#table = table;
    for (const name of classes) this.#classes.add(name);
    for (const unit of aus) this.#aus.add(unit);
    // Rows share their column names and hold their values as one text, which takes least memory.
    for (const row of rowsOf(table, frame)) {
      row.set(RUN, frame.run);
      const columns = [...row.keys()];
      const layout = JSON.stringify(columns);
      if (!this.#layouts.has(layout))
        this.#layouts.set(layout, new Map(columns.map((column, i) => [column, i])));
      this.#rows[this.#count++ % MAX_ROWS] = {
        places: this.#layouts.get(layout),
        text: JSON.stringify([...row.values()]),
      };
    }
  }

  csv() {
    const model = { classes: [...this.#classes], aus: [...this.#aus] };
    const columns = [...columnNames(this.#table, model), RUN];
    const oldest = this.overflowed ? this.#count % MAX_ROWS : 0;
    const lines = [...this.#rows.slice(oldest), ...this.#rows.slice(0, oldest)].map(({ places, text }) => {
      const values = JSON.parse(text);
      return csvLine(columns.map((column) => values[places.get(column)]));
    });
    return new Blob([csvLine(columns), ...lines], { type: "text/csv;charset=utf-8" });
  }

  download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(this.csv());
    link.download = `mien-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
}
