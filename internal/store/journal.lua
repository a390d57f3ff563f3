-- The journal's atomic steps. ARGV[1] names the step and ARGV[2] is the caller's
-- settings fingerprint, or empty for a caller that only reads. ARGV[3] is the
-- generation of the tables that the caller holds, or -1 if it has learnt none.
--
-- A script does not roll back, so every step checks first and writes last.
-- Tokens stay strings: a Lua number cannot hold 64 bits.
local head, tokens, entries = KEYS[1], KEYS[2], KEYS[3]
local step, settings, held = ARGV[1], ARGV[2], tonumber(ARGV[3])

local h = redis.call('HMGET', head, 'floor', 'floor_token', 'settings', 'seen', 'checkpoint_seq', 'checkpoint', 'format',
  'generation', 'retired')
local floor, floorToken = tonumber(h[1] or 0), h[2] or '0'
local checkpointSeq, generation = tonumber(h[5] or 0), tonumber(h[8] or 0)

local function now()
  local t = redis.call('TIME')
  return t[1] * 1000 + math.floor(t[2] / 1000)
end

-- Each item of tokens is "token size", for the entry at the same index.
local function holds(seq, token)
  if seq == floor then return token == floorToken end
  local item = seq > floor and redis.call('LINDEX', tokens, seq - floor - 1)
  return item and string.match(item, '^%d+') == token
end

-- An importer holds the journal under these settings, until it has written all.
local importing = h[3] == 'import'

local function nextGeneration()
  return string.format('%d', math.max(now(), held + 1, generation + 1, tonumber(h[9] or 0) + 1))
end

if step == 'claim' then
  local format, lease = ARGV[4], tonumber(ARGV[5])
  local stored = h[7] and tonumber(h[7])
  local earlier = stored and stored < tonumber(format)
  if h[7] and h[7] ~= format and not earlier then return {h[7], '0'} end
  if h[3] and h[3] ~= settings and now() - tonumber(h[4]) < lease then
    if importing then return redis.error_reply('IMPORTING') end
    return redis.error_reply(earlier and 'EARLIER' or 'SETTINGS')
  end
  -- Older tables may be left when a generation begins, and a worker that comes from
  -- another may have written to that one since the last sweep.
  local unswept = generation == 0 or importing or held > 0 and held ~= generation
  -- An importer that has died leaves nothing: its generation ends with its journal.
  if importing then redis.call('DEL', head, tokens, entries) end
  generation = (generation == 0 or importing) and nextGeneration() or string.format('%d', generation)
  redis.call('HSET', head, 'format', format, 'settings', settings, 'seen', string.format('%d', now()), 'generation', generation)
  if unswept then redis.call('HSET', head, 'unswept', ARGV[6]) end
  return {format, generation}
end

if held >= 0 and held ~= generation then return redis.error_reply('DIVERGED') end

if step == 'import' then
  -- The caller has found no events in the journal, which must still end where it did.
  local last = tonumber(ARGV[4])
  if importing and now() - tonumber(h[4]) < tonumber(ARGV[7]) then return redis.error_reply('IMPORTING') end
  if not importing and (last ~= floor + redis.call('LLEN', tokens) or not holds(last, ARGV[5])) then
    return redis.error_reply('DIVERGED')
  end
  local fresh = nextGeneration()
  redis.call('DEL', head, tokens, entries)
  redis.call('HSET', head, 'format', ARGV[6], 'settings', 'import', 'seen', string.format('%d', now()), 'generation', fresh,
    'unswept', ARGV[8])
  return fresh
end

if settings ~= '' then
  if not h[3] then return redis.error_reply('DIVERGED') end
  if h[3] ~= settings then return redis.error_reply('SETTINGS') end
end

if step == 'renew' then
  return redis.call('HSET', head, 'seen', string.format('%d', now()))
end

if step == 'held' then
  return h[3] and not importing and now() - tonumber(h[4]) < tonumber(ARGV[4]) and 1 or 0
end

if step == 'imported' then
  return redis.call('HDEL', head, 'settings')
end

if step == 'swept' then
  if redis.call('HGET', head, 'unswept') ~= ARGV[4] then return 0 end
  return redis.call('HDEL', head, 'unswept')
end

if step == 'reset' then
  local seq = tonumber(ARGV[4])
  if held <= 0 or seq > 0 and not holds(seq, ARGV[5]) then return redis.error_reply('DIVERGED') end
  redis.call('DEL', head, tokens, entries)
  return redis.call('HSET', head, 'retired', h[8])
end

if step == 'trim' then
  local covered = checkpointSeq - floor
  if covered <= 0 then return 0 end
  local token = string.match(redis.call('LINDEX', tokens, covered - 1), '^%d+')
  redis.call('LTRIM', tokens, covered, -1)
  redis.call('LTRIM', entries, covered, -1)
  redis.call('HSET', head, 'floor', h[5], 'floor_token', token)
  return covered
end

local seq = tonumber(ARGV[4])
if not holds(seq, ARGV[5]) then return redis.error_reply('DIVERGED') end

if step == 'append' then
  local token, data, channel = ARGV[6], ARGV[7], ARGV[8]
  local length = redis.call('RPUSH', entries, data)
  redis.call('RPUSH', tokens, token .. ' ' .. #data)
  redis.call('HINCRBY', head, 'journal_bytes', #data)
  redis.pcall('PUBLISH', channel, string.format('%d', floor + length))
  return floor + length
end

if step == 'read' then
  -- The reply is: whether there is more, then each entry's token and data.
  local first, room = seq - floor, tonumber(ARGV[6])
  local reply, count = {'0'}, 0
  for i, item in ipairs(redis.call('LRANGE', tokens, first, first + 999)) do
    local token, size = string.match(item, '^(%d+) (%d+)$')
    room = room - tonumber(size)
    if i > 1 and room < 0 then break end
    reply[2 * i], reply[2 * i + 1], count = token, '', i
  end
  if count == 0 then return reply end
  for i, data in ipairs(redis.call('LRANGE', entries, first, first + count - 1)) do
    reply[2 * i + 1] = data
  end
  if first + count < redis.call('LLEN', tokens) then reply[1] = '1' end
  return reply
end

if step == 'checkpoint' then
  -- A writer that was slow, or whose parts were swept away, changes nothing.
  local manifest, saving, bytes = ARGV[6], ARGV[7], ARGV[8]
  if seq <= checkpointSeq or redis.call('HGET', head, 'saving') ~= saving then return 0 end
  local later = 0
  for _, item in ipairs(redis.call('LRANGE', tokens, seq - floor, -1)) do
    later = later + tonumber(string.match(item, '%d+$'))
  end
  redis.call('HSET', head, 'checkpoint', manifest, 'checkpoint_seq', ARGV[4],
    'checkpoint_bytes', bytes, 'journal_bytes', string.format('%d', later))
  return 1
end

return redis.error_reply('unknown step')
