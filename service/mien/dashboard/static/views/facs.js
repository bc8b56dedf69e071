// Action units: their FACS names, how to make them, and where they show on the diagram.
// `zone` is x, y and two radii on one half of the face; `pull` is where the skin goes, in degrees
// clockwise from outward; `pin` is where the number stands, chosen so that no two numbers meet.

export const FACS = new Map(
  Object.entries({
    AU01: {
      name: "Inner brow raiser",
      dare: "look worried",
      zone: [15, -64, 20, 28],
      pull: -90,
      pin: [0, -88],
    },
    AU02: {
      name: "Outer brow raiser",
      dare: "raise your eyebrows",
      zone: [47, -66, 22, 26],
      pull: -80,
      pin: [68, -80],
    },
    AU04: { name: "Brow lowerer", dare: "frown", zone: [16, -46, 26, 20], pull: 125, pin: [0, -67] },
    AU05: { name: "Upper lid raiser", dare: "open your eyes wide", zone: [34, -31, 26, 15], pin: [80, -38] },
    AU06: {
      name: "Cheek raiser",
      dare: "smile with your eyes",
      zone: [46, 6, 27, 24],
      pull: -75,
      pin: [83, 2],
    },
    AU07: { name: "Lid tightener", dare: "squint", zone: [34, -16, 26, 14], pin: [-82, -14] },
    AU09: { name: "Nose wrinkler", dare: "wrinkle your nose", zone: [10, -4, 15, 24], pin: [0, -26] },
    AU10: { name: "Upper lip raiser", dare: "sneer", zone: [18, 32, 17, 19], pull: -85, pin: [-58, 16] },
    AU12: { name: "Lip corner puller", dare: "smile", zone: [44, 36, 24, 24], pull: -45, pin: [77, 28] },
    AU14: { name: "Dimpler", dare: "smirk", zone: [41, 52, 15, 16], pin: [-72, 40] },
    AU15: {
      name: "Lip corner depressor",
      dare: "turn your mouth down",
      zone: [34, 72, 18, 22],
      pull: 70,
      pin: [-54, 86],
    },
    AU17: { name: "Chin raiser", dare: "push your chin up", zone: [0, 86, 28, 20], pull: -90, pin: [0, 106] },
    AU20: { name: "Lip stretcher", dare: "say “eek”", zone: [47, 58, 24, 15], pull: 8, pin: [70, 60] },
    AU23: { name: "Lip tightener", dare: "tighten your lips", zone: [0, 53, 36, 20], pin: [-62, 65] },
    AU24: { name: "Lip pressor", dare: "press your lips together", zone: [0, 53, 42, 18], pin: [54, 82] },
    AU25: { name: "Lips part", dare: "part your lips", zone: [0, 56, 42, 22], pin: [54, 82] },
    AU26: { name: "Jaw drop", dare: "let your jaw drop", zone: [0, 98, 38, 20], pull: 90, pin: [32, 108] },
    AU27: {
      name: "Mouth stretch",
      dare: "open your mouth wide",
      zone: [0, 108, 42, 24],
      pull: 90,
      pin: [36, 116],
    },
    AU28: { name: "Lip suck", dare: "suck in your lips", zone: [0, 53, 36, 24], pin: [-32, 104] },
    AU45: { name: "Blink", dare: "shut your eyes", zone: [34, -22, 27, 17], pin: [-80, -38] },
    // Not in the default model, but coded in the data sets that users train on.
    AU11: { name: "Nasolabial deepener" },
    AU13: { name: "Sharp lip puller" },
    AU16: { name: "Lower lip depressor" },
    AU18: { name: "Lip pucker" },
    AU22: { name: "Lip funneler" },
    AU43: { name: "Eyes closed" },
  }),
);

export const unitName = (unit) => FACS.get(unit)?.name ?? unit;
export const unitNumber = (unit) => unit.replace(/^AU0?/, "");
