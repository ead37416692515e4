import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

// Seconds until this pod's next slot in a period of that many seconds.
export function untilSlot(pod, job, period, now = Date.now() / 1000) {
  const m = pod.match(/^([^.]*?)(\d+)([^.\d]*(?:\..*)?)$/);
  const [shape, number] = m ? [`${m[1]}#${m[3]}`, BigInt(m[2])] : [pod, 0n];
  const digest = createHash("sha256").update(`${job}\0${shape}`).digest();
  const phase = BigInt.asUintN(64, digest.readBigUInt64BE() + number * 0x9e3779b97f4a7c15n);
  return period - ((now - (Number(phase) / 2 ** 64) * period) % period);
}

// Fetches url, and comes back when a busy server says to.
export async function get(url, attempts = 5) {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url);
    if (![429, 503].includes(response.status) || attempt === attempts) return response;
    await response.body?.cancel();
    const asked = Number(response.headers.get("Retry-After")) || 2 ** attempt;
    await sleep(1000 * (Number(response.headers.get("Stagger-Sleep")) || asked * (1 + Math.random())));
  }
}
