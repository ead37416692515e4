-- One step in the life of a pause. Returns the pause as it was before:
-- milliseconds left, strikes, and 1 if a probe is under way.
local key, step = KEYS[1], ARGV[1]
local length, strikes, memory = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local old = redis.call('HMGET', key, 'until', 'strikes', 'probe')
local left = math.max((tonumber(old[1]) or 0) - now, 0)
local struck = tonumber(old[2]) or 0
local probing = (tonumber(old[3]) or 0) > now

if step == 'extend' then
  length = math.max(length, left)
  redis.call('HSET', key, 'until', now + length, 'strikes', math.max(strikes, struck), 'probe', 0)
  redis.call('PEXPIRE', key, length + memory)
elseif struck > 0 and left == 0 then
  if step == 'claim' and not probing then
    redis.call('HSET', key, 'probe', now + length)
  elseif step == 'unclaim' then
    redis.call('HSET', key, 'probe', 0)
  elseif step == 'lift' then
    redis.call('DEL', key)
  end
end
return { left, struck, probing and 1 or 0 }
