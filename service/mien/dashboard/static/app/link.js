// The address's fragment, which never reaches a server: `#stream=NAME&token=TOKEN`.

/** Takes the token out of the address, so that it isn't copied or bookmarked with it. */
export function readLink() {
  const fragment = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const stream = fragment.get("stream") || null;
  writeLink(stream);
  return { stream, token: fragment.get("token") };
}

export function writeLink(stream) {
  const fragment = stream ? `#stream=${encodeURIComponent(stream)}` : "";
  history.replaceState(null, "", location.pathname + location.search + fragment);
}
