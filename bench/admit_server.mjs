// A WebSocket server that is short of CPU: each connection costs it 25 ms. It greets a
// client with the milliseconds that it has spent on connections so far.
import { createHash } from "node:crypto";
import { createServer } from "node:http";

let busy = 0;

function work() {
  const began = performance.now();
  const before = process.cpuUsage();
  for (let used = 0; used < 25_000; ) {
    const { user, system } = process.cpuUsage(before);
    used = user + system;
  }
  busy += performance.now() - began;
}

const [host, port] = process.argv[2].split(":");
createServer((_, response) => response.end())
  .on("upgrade", (request, socket) => {
    socket.on("error", () => {}).on("end", () => socket.destroy()).resume();
    work();
    const accept = createHash("sha1")
      .update(request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")
      .digest("base64");
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
    const greeting = Buffer.from(busy.toFixed(0));
    socket.write(Buffer.concat([Buffer.from([0x81, greeting.length]), greeting]));
  })
  .listen(port, host);
