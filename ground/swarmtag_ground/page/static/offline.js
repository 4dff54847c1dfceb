// A service worker. It gives the page its own files when no station answers.

addEventListener("fetch", (event) => {
  const { request } = event;
  if (!request.destination) return; // not a file of the page, but a question to the station
  event.respondWith(fetch(request).catch(async () => (await caches.match(request)) ?? Response.error()));
});
