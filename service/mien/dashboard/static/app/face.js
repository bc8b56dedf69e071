// What follows from a face of a frame message.

/** Turns a point from the head's axes into the picture's: R = Ry·Rx·Rz, and the nose points along -z. */
export function turn({ yaw, pitch, roll }, x, y, z) {
  const [cosY, sinY, cosX, sinX, cosZ, sinZ] = [-yaw, -pitch, roll].flatMap((degrees) => [
    Math.cos((degrees * Math.PI) / 180),
    Math.sin((degrees * Math.PI) / 180),
  ]);
  [x, y] = [cosZ * x - sinZ * y, sinZ * x + cosZ * y];
  [y, z] = [cosX * y - sinX * z, sinX * y + cosX * z];
  return [cosY * x + sinY * z, y, cosY * z - sinY * x];
}

export function mostProbable(probabilities) {
  const entries = Object.entries(probabilities);
  return entries.length ? entries.reduce((best, each) => (each[1] > best[1] ? each : best))[0] : null;
}

export const topClass = (face) => mostProbable(face?.expression ?? {});
