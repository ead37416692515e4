-- Gives slots to a batch of devices. Returns the table's epoch, which changes when the
-- table is lost, and then two numbers for each device: its second, or -1 if the
-- table is full; and 1 if it had a slot already.
--
-- KEYS: a hash of each device's second; a sorted set of devices by when their
-- slots are freed; a sorted set of seconds by load.
-- ARGV: seconds in the period, most devices, an epoch for a new table, 1 if the
-- devices already go by the seconds they ask for, the deepest gap to fill; then
-- for each device its name, the second it asks for, its life, and the two seconds
-- that it has drawn.
local slots, expiry, loads = KEYS[1], KEYS[2], KEYS[3]
local period, limit, insist = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[4] == '1'
local deepestGap = tonumber(ARGV[5])
local now = tonumber(redis.call('TIME')[1])

-- Redis breaks ties by name, so this prefix scatters equally loaded seconds.
local function member(second)
  return string.sub(redis.sha1hex(tostring(second)), 1, 4) .. second
end

local function loadOf(second)
  return tonumber(redis.call('ZSCORE', loads, member(second)))
end

-- The same as loads.choose.
local function choose(arrival, drawn, other)
  local least = redis.call('ZRANGE', loads, 0, 0, 'WITHSCORES')
  if loadOf(other) < loadOf(drawn) then
    drawn = other
  end
  if loadOf(drawn) - tonumber(least[2]) > deepestGap then
    return drawn
  end
  if loadOf(arrival) == tonumber(least[2]) then
    return arrival
  end
  return string.sub(least[1], 5)
end

if redis.call('EXISTS', slots, expiry, loads) < 3 then -- new, or evicted
  redis.call('DEL', slots, expiry, loads)
  redis.call('HSET', slots, 'epoch', ARGV[3])
  redis.call('ZADD', expiry, '+inf', 'end')
  for second = 0, period - 1 do
    redis.call('ZADD', loads, 0, member(second))
  end
end

for _, device in ipairs(redis.call('ZRANGEBYSCORE', expiry, '-inf', now - 1, 'LIMIT', 0, 1000)) do
  redis.call('ZINCRBY', loads, -1, member(redis.call('HGET', slots, device)))
  redis.call('HDEL', slots, device)
  redis.call('ZREM', expiry, device)
end

local reply, longest = { tonumber(redis.call('HGET', slots, 'epoch')) }, 1
for i = 6, #ARGV, 5 do
  local device, wanted, life = ARGV[i], ARGV[i + 1], tonumber(ARGV[i + 2])
  local second = redis.call('HGET', slots, device)
  local known = second and 1 or 0
  if not second and redis.call('HLEN', slots) <= limit then
    second = insist and wanted or choose(wanted, ARGV[i + 3], ARGV[i + 4])
    redis.call('HSET', slots, device, second)
    redis.call('ZINCRBY', loads, 1, member(second))
  end
  if second then
    redis.call('ZADD', expiry, 'GT', now + life, device)
    longest = math.max(longest, life)
  end
  reply[#reply + 1] = tonumber(second) or -1
  reply[#reply + 1] = known
end

if redis.call('TTL', slots) < longest then
  for _, key in ipairs(KEYS) do
    redis.call('EXPIRE', key, longest)
  end
end
return reply
