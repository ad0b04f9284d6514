// Area, clock, run time and energy.

function siliconCard({ rows: [heads, ...rows], notes }) {
  const columns = heads.map((head, n) => [head, (row) => row[n], n ? null : "left"]);
  return card("silicon", "Area and energy", null, table(rows, columns), note(notes.join(" ")));
}
