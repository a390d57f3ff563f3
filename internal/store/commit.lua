-- Commits one shard, whose head is KEYS[1]. ARGV has the old and the new head, and
-- then for each further key a count and that many arguments: of HSET, or of HDEL
-- if the count is negative.
local head = redis.call('GET', KEYS[1]) or ''
if head == ARGV[2] then return 1 end
if head ~= ARGV[1] then return 0 end
local at, deletingFrom = 3, nil
for k = 2, #KEYS do
  local key, count = KEYS[k], tonumber(ARGV[at])
  local last = at + math.abs(count)
  if count > 0 then
    redis.call('HSET', key, unpack(ARGV, at + 1, last))
  elseif key ~= deletingFrom then
    redis.call('HDEL', key, unpack(ARGV, at + 1, last))
    deletingFrom = key
  else
    -- The key may be gone by now, which is an error while its slot is moving.
    redis.pcall('HDEL', key, unpack(ARGV, at + 1, last))
  end
  at = last + 1
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
