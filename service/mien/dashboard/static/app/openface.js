// Frame messages as CSV under OpenFace 2's names, cell for cell as mien/outputs/openface_csv.py writes them.

import { topClass, turn } from "./face.js";

// Spreadsheets in many countries split at semicolons, so a formula can begin after one too.
const BEFORE_FORMULA = /(^|[;\t\r\n])(?=[ "]*[=+\-@])/g;

export function columnsFor(classes, aus) {
  return [
    ...["frame", "face_id", "timestamp", "confidence", "success"],
    ...["pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz"],
    ...aus.map((unit) => `${unit}_r`),
    ...aus.map((unit) => `${unit}_c`),
    ...[
      "stream",
      "model",
      "error",
      "file",
      "sequence",
      "captured_at",
      "simulated",
      "evidence",
      "baseline",
      "warnings",
    ],
    ...(classes.length ? ["label", "phase", "expression"] : []),
    ...[...classes, ...aus].map((name) => `p_${name}`),
  ];
}

/** Radians about the camera's axes with R = Rx·Ry·Rz, from Mien's degrees with R = Ry·Rx·Rz. */
function angles(pose) {
  const [x, y, z] = [turn(pose, 1, 0, 0), turn(pose, 0, 1, 0), turn(pose, 0, 0, 1)];
  const radians = [
    Math.atan2(-z[1], z[2]),
    Math.atan2(z[0], Math.hypot(x[0], y[0])),
    Math.atan2(-y[0], x[0]),
  ];
  return radians.map((angle) => Number(angle.toFixed(4)));
}

function faceCells(face) {
  const cells = {
    face_id: face.id,
    confidence: face.quality,
    success: 1,
    evidence: face.evidence.join(" "),
    baseline: face.baseline,
    warnings: face.warnings.join(" "),
    phase: face.phase,
    expression: topClass(face),
  };
  [cells.pose_Tx, cells.pose_Ty, cells.pose_Tz] = face.pose.position_mm ?? [];
  [cells.pose_Rx, cells.pose_Ry, cells.pose_Rz] = angles(face.pose);
  for (const [unit, probability] of Object.entries(face.aus)) {
    cells[`${unit}_r`] = face.intensity[unit];
    cells[`${unit}_c`] = probability === null ? null : Number(face.active_aus.includes(unit));
    cells[`p_${unit}`] = probability;
  }
  for (const [name, probability] of Object.entries(face.expression ?? {})) cells[`p_${name}`] = probability;
  return cells;
}

/** A row for each face, or one that says there was none. */
export function rowsOf(frame) {
  const { stream, model, error, file, sequence, captured_at, label } = frame;
  const shared = { stream, model, error, file, sequence, captured_at, label };
  Object.assign(shared, {
    frame: frame.frame + 1,
    timestamp: frame.time,
    simulated: Number(frame.simulated),
  });
  if (!frame.faces?.length) return [{ ...shared, face_id: 0, confidence: 0, success: 0 }];
  return frame.faces.map((face) => ({ ...shared, ...faceCells(face) }));
}

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(BEFORE_FORMULA, "$1'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLine = (values) => `${values.map(cell).join(",")}\r\n`;
