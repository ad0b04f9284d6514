// Area, clock, run time and energy.

function siliconCard({ rows: [heads, ...rows], notes }) {
  return card("silicon", "Area and energy", null, table(heads, rows, [0]), note(notes.join(" ")));
}
