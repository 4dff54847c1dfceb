// What the browser keeps: a tab's run across a reload, and the token for every tab.

const given = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname); // no request carries a fragment, but eyes see it

/** An address with a token asks for the run that is there now. */
export const keptRun = () => (given ? null : JSON.parse(sessionStorage.getItem("run")));
export const keepRun = (run) => sessionStorage.setItem("run", JSON.stringify(run));

/** So that a reload works when the station has gone. Browsers allow it on loopback only. */
export async function keepFiles() {
  if (!isSecureContext) return;
  const loaded = performance.getEntriesByType("resource").map(({ name }) => name);
  const files = new Set([location.href, ...loaded.filter((name) => /\.(js|css|svg)$/.test(name))]);
  const cached = caches.open("swarmtag").then((cache) => cache.addAll([...files]));
  await Promise.allSettled([navigator.serviceWorker?.register("offline.js"), cached]);
}

export const authority = (token) => ({ Authorization: `Bearer ${token}` });

/** The token that the station accepts, or null, and whether the address had a wrong one. */
export async function findToken() {
  for (const token of [given, localStorage.getItem("token")]) {
    if (!/^[\w-]+$/.test(token ?? "")) continue;
    const response = await fetch("control", { headers: authority(token) }).catch(() => null);
    if (!response?.ok) continue;
    localStorage.setItem("token", token);
    return { token, wrong: false };
  }
  return { token: null, wrong: Boolean(given) };
}
