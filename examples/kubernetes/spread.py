import hashlib, random, re, time, urllib.error, urllib.request

def until_slot(pod, job, period, now=None):
    """Seconds until this pod's next slot in a period of that many seconds."""
    m = re.match(r"([^.]*?)([0-9]+)([^.0-9]*(?:\..*)?)$", pod)
    shape, number = (f"{m[1]}#{m[3]}", int(m[2])) if m else (pod, 0)
    digest = hashlib.sha256(f"{job}\0{shape}".encode()).digest()
    phase = (int.from_bytes(digest[:8], "big") + number * 0x9E3779B97F4A7C15) % 2**64
    return period - ((time.time() if now is None else now) - phase / 2**64 * period) % period

def get(url, attempts=5):
    """Fetches url, and comes back when a busy server says to."""
    for attempt in range(1, attempts + 1):
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                return response.read()
        except urllib.error.HTTPError as refusal:
            if refusal.code not in (429, 503) or attempt == attempts:
                raise
            after = refusal.headers.get("Retry-After", "")
            asked = int(after) if after.isdigit() else 2**attempt
            time.sleep(float(refusal.headers.get("Stagger-Sleep") or asked * random.uniform(1, 2)))
