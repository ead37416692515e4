-- Records what one replica has used of an upstream's quota and, if it asks for
-- more, grants that when every limit has room. quota_redis.go explains claims.
--
-- KEYS[1] is a sorted set of replicas by when they last reported, and KEYS[2] a
-- hash of their "seats" and when the newest "joined". Then two for each limit:
--   a sorted set of "REPLICA:BUCKET" by when the bucket stops counting
--   a hash of each bucket's weight, "used:REPLICA" and "claim:REPLICA"
-- A report states weights, not changes, so sending one twice does no harm.
local report = cjson.decode(ARGV[1])
local me, unit = report.replica, report.unit
local replicas, fleet = KEYS[1], KEYS[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.ceil(time[2] / 1000)

local function number(hash, field)
  return tonumber(redis.call('HGET', hash, field)) or 0
end

local known = redis.call('ZADD', replicas, now, me) == 0
if not known then
  redis.call('HSET', fleet, 'joined', now)
end

local function since(moment)
  return redis.call('ZCOUNT', replicas, moment, '+inf')
end

-- There are seats for as many as have run side by side, until they leave or
-- are forgotten. One that has not reported since the newest joined adds none,
-- as the newest may be its replacement.
local live = since(now - report.lease)
local together = since(math.max(now - report.lease, number(fleet, 'joined')))
local counted = math.max(together, math.min(number(fleet, 'seats'), since(now - report.forget)))
local seats = math.max(report.seats, counted)
redis.call('HSET', fleet, 'seats', counted)
redis.call('ZREMRANGEBYRANK', replicas, 0, -(math.max(seats, live) + 100))
redis.call('PEXPIRE', replicas, report.keep)
redis.call('PEXPIRE', fleet, report.keep)

-- The other seats belong to those who reported last. Any before them who are
-- silent have been replaced.
local present = math.max(seats, live)
local others, recent = {}, redis.call('ZREVRANGE', replicas, 0, present - 1, 'WITHSCORES')
for i = 1, #recent, 2 do
  if recent[i] ~= me and #others < present - 1 then
    others[#others + 1] = { name = recent[i], silent = tonumber(recent[i + 1]) < now - report.lease }
  end
end
local vacant = present - 1 - #others

local function put(limit, bucket, weight, life)
  local change = weight - number(limit.hash, bucket)
  if weight > 0 then
    redis.call('HSET', limit.hash, bucket, weight)
    redis.call('ZADD', limit.set, now + life, bucket)
  elseif change ~= 0 then
    redis.call('HDEL', limit.hash, bucket)
    redis.call('ZREM', limit.set, bucket)
  end
  if change ~= 0 then
    local used = 'used:' .. string.match(bucket, '^[^:]*')
    redis.call('HINCRBY', limit.hash, 'total', change)
    if redis.call('HINCRBY', limit.hash, used, change) == 0 then
      redis.call('HDEL', limit.hash, used)
    end
  end
end

-- Returns what the other seats may use without asking, beyond what they have.
local function reserved(limit)
  local sum = vacant * limit.share
  for _, other in ipairs(others) do
    local claim = other.silent and limit.share or number(limit.hash, 'claim:' .. other.name)
    sum = sum + math.max(claim - number(limit.hash, 'used:' .. other.name), 0)
  end
  return sum
end

local granted, wait = report.want > 0, 0
for i, limit in ipairs(report.limits) do
  limit.set, limit.hash = KEYS[2 * i + 1], KEYS[2 * i + 2]
  limit.share = seats == 1 and limit.limit or math.floor(limit.limit / seats / unit) * unit
  if redis.call('EXISTS', limit.set, limit.hash) < 2 then -- new, or evicted
    redis.call('DEL', limit.set, limit.hash)
    redis.call('ZADD', limit.set, '+inf', 'end')
  end
  known = known and redis.call('HEXISTS', limit.hash, 'claim:' .. me) == 1
  for _, bucket in ipairs(redis.call('ZRANGEBYSCORE', limit.set, '-inf', now)) do
    put(limit, bucket, 0)
  end
  for _, bucket in ipairs(limit.buckets) do
    put(limit, me .. ':' .. bucket.id, bucket.weight, bucket.life)
  end
  put(limit, me .. ':held', report.held, limit.hold)

  local total = number(limit.hash, 'total')
  limit.free = limit.limit - total - reserved(limit)
  granted = granted and report.want <= limit.free
  if total + report.want > limit.limit then
    local first = tonumber(redis.call('ZRANGE', limit.set, 0, 0, 'WITHSCORES')[2])
    if first - now <= limit.span then -- not just a running call
      wait = math.max(wait, first - now)
    end
  end
end
granted = granted and (known or report.whole)

local reply = { granted and 1 or 0, wait, known and 1 or 0, live, vacant, seats }
for _, limit in ipairs(report.limits) do
  if granted then
    put(limit, me .. ':held', report.held + report.want, limit.hold)
    limit.free = limit.free - report.want
  end
  local spare = math.min((limit.limit - number(limit.hash, 'total')) / seats, limit.free)
  local claim = number(limit.hash, 'used:' .. me) + math.max(math.floor(spare / unit), 0) * unit
  claim = math.min(math.max(claim, limit.keeps), limit.share)
  redis.call('HSET', limit.hash, 'claim:' .. me, claim)
  redis.call('PEXPIRE', limit.set, report.keep)
  redis.call('PEXPIRE', limit.hash, report.keep)
  reply[#reply + 1] = claim
end
if report.leaving then
  redis.call('ZADD', replicas, 0, me)
end
return reply
