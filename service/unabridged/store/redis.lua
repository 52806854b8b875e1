-- The atomic operations of RedisStore. ARGV is an operation's name, then its arguments.
-- Times are milliseconds on Redis' own clock. docs/architecture.md lists the keys.
--
-- A full Redis refuses a script only at its first write. So an operation that adds data starts
-- with a write that grows, and one that must always work starts with a write that does not.

local AGENDA, EXPIRY = 'unabridged:1:agenda', 'unabridged:1:expiry'
local LEDGER = 'unabridged:1:ledger'
-- These outlive an expired document until the next sweep, which needs them to free its quota.
local OWNERS, SIZES, USAGE = 'unabridged:1:owners', 'unabridged:1:sizes', 'unabridged:1:usage'

local MAX_TRIMMED = 8 * 2^20  -- bytes. A longer string wastes little, and is slow to copy.

local call = redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function key(document, part)
  return 'unabridged:1:{' .. document .. '}:' .. part
end

local function list_of(tenant)
  return 'unabridged:1:tenant:' .. tenant
end

local function exists(document)
  return call('HEXISTS', key(document, 'status'), '#version') == 1
end

-- What Redis would say to a write. A demoted primary would go on answering with its old data.
local function refusal()
  local reply = redis.pcall('DEL', 'unabridged:1:nothing')
  return type(reply) == 'table' and reply.err or ''
end

local function require_document(document)
  if exists(document) then return end
  local cause = refusal()
  local may_be_stale = cause:find('^READONLY') or cause:find('^NOREPLICAS')
  error({err = may_be_stale and cause or 'NODOCUMENT ' .. document})
end

-- A row is stored as "version:value".
local function version_of(row)
  return row and tonumber(row:match('^%d+')) or 0
end

local function size_of(row)
  return row and #row - #row:match('^%d+:') or 0
end

local function follow_expiry(document, part)
  call('PEXPIREAT', key(document, part), call('PEXPIRETIME', key(document, 'status')))
end

local function wake(document)
  call('HINCRBY', key(document, 'status'), '#wakes', 1)
  call('ZADD', AGENDA, 'NX', now, document)
end

local function charge(document, size, max_bytes)
  local tenant = call('HGET', OWNERS, document)
  if not tenant or size == 0 then return end
  if size > 0 and (call('HGET', USAGE, tenant) or 0) + size > tonumber(max_bytes) then
    error({err = 'MAXBYTES ' .. max_bytes})
  end
  call('HINCRBY', SIZES, document, size)
  call('HINCRBY', USAGE, tenant, size)
end

-- A hash of blocks by name, and the field '#reserved'.
local function memory_of(document, reading)
  return key(document, 'memory:blocks:' .. reading)
end

local function release(memory)
  call('DEL', memory)
  call('HDEL', LEDGER, memory)
end

-- The ledger maps each memory key to "size rank tenant". The key itself is the reservation.
local function reservations()
  local live, ledger = {}, call('HGETALL', LEDGER)
  for i = 1, #ledger, 2 do
    local ttl = call('PTTL', ledger[i])
    if ttl == -2 then
      call('HDEL', LEDGER, ledger[i])
    else
      local size, rank, tenant = ledger[i + 1]:match('(%d+) (%d+) ?(.*)')
      live[#live + 1] = {
        key = ledger[i], size = tonumber(size), rank = tonumber(rank), tenant = tenant, ttl = ttl}
    end
  end
  return live
end

local op = {}

function op.touch(document, ttl)
  require_document(document)
  local status = key(document, 'status')
  call('PEXPIREAT', status, now + ttl)
  for _, part in ipairs({'bytes', 'text', 'readings'}) do follow_expiry(document, part) end
  local alias = call('HGET', status, '#alias')
  if alias then call('PEXPIREAT', alias, now + ttl) end
  call('ZADD', EXPIRY, now + ttl, document)
end

-- WAIT covers only what came before a client's own last write, so this makes one.
function op.confirm(document)
  require_document(document)
  follow_expiry(document, 'status')
  return call('HGET', key(document, 'status'), 'document')
end

function op.create(document, record, ttl, alias, tenant, max_documents)
  local alias_key = 'unabridged:1:alias:' .. alias
  local known = alias ~= '' and call('GET', alias_key)
  if known and exists(known) then
    op.confirm(known)
    return known
  end
  if tenant and call('ZCARD', list_of(tenant)) >= tonumber(max_documents) then
    error({err = 'MAXDOCUMENTS ' .. max_documents})
  end
  call('HSET', key(document, 'status'), '#version', 1, 'document', '1:' .. record)
  if alias ~= '' then
    call('SET', alias_key, document)
    call('HSET', key(document, 'status'), '#alias', alias_key)
  end
  if tenant then
    call('ZADD', list_of(tenant), 0, document)
    call('HSET', OWNERS, document, tenant)
  end
  op.touch(document, ttl)
  return document
end

-- Given max_bytes, the row counts toward the quota.
function op.put(document, part, name, value, expected, wakes, max_bytes)
  require_document(document)
  local row = call('HGET', key(document, part), name)
  if version_of(row) ~= tonumber(expected) then return nil end
  if max_bytes then charge(document, #value - size_of(row), max_bytes) end
  local version = call('HINCRBY', key(document, 'status'), '#version', 1)
  call('HSET', key(document, part), name, version .. ':' .. value)
  follow_expiry(document, part)
  if wakes == '1' then wake(document) end
  return version
end

-- `deleted` has a row's name on each line. The other changes follow as triples: stream, offset and
-- data, or 'readings', name and value.
function op.append(document, record, expected, ttl, max_bytes, deleted, ...)
  require_document(document)
  local row = call('HGET', key(document, 'status'), 'document')
  if version_of(row) ~= tonumber(expected) then return nil end
  local changes, rows, size = {...}, key(document, 'readings'), 0
  for name in deleted:gmatch('[^\n]+') do size = size - size_of(call('HGET', rows, name)) end
  for i = 1, #changes, 3 do
    local part, place, data = unpack(changes, i, i + 2)
    if part == 'readings' then
      size = size - size_of(call('HGET', rows, place))
    elseif call('STRLEN', key(document, part)) ~= tonumber(place) then
      error({err = 'DAMAGED ' .. document})
    end
    size = size + #data
  end
  charge(document, size, max_bytes)
  local version = op.put(document, 'status', 'document', record, expected, '1')
  for name in deleted:gmatch('[^\n]+') do call('HDEL', rows, name) end
  for i = 1, #changes, 3 do
    local part, place, data = unpack(changes, i, i + 2)
    if part == 'readings' then
      call('HSET', rows, place, version .. ':' .. data)
    else
      call('APPEND', key(document, part), data)
    end
  end
  op.touch(document, ttl)
  return version
end

-- APPEND doubles a string's room, by 1 MiB at most. A copy has none to spare, and keeps the expiry.
function op.trim(document)
  local copy = key(document, 'copy')
  call('DEL', copy)
  for _, stream in ipairs({key(document, 'bytes'), key(document, 'text')}) do
    if call('STRLEN', stream) <= MAX_TRIMMED and call('COPY', stream, copy) == 1 then
      call('RENAME', copy, stream)
    end
  end
end

function op.charge(document, size, max_bytes)
  require_document(document)
  charge(document, tonumber(size), max_bytes)
end

function op.read(document, stream, first, last)
  require_document(document)
  return call('GETRANGE', key(document, stream), first, last)
end

function op.get(document, part, ...)
  require_document(document)
  return call('HMGET', key(document, part), ...)
end

function op.changes(document, after)
  require_document(document)
  local status, changed = key(document, 'status'), {}
  if tonumber(call('HGET', status, '#version')) <= tonumber(after) then return changed end
  local rows = call('HGETALL', status)
  for i = 1, #rows, 2 do
    if rows[i]:sub(1, 1) ~= '#' and version_of(rows[i + 1]) > tonumber(after) then
      changed[#changed + 1] = {rows[i], rows[i + 1]}
    end
  end
  return changed
end

function op.versions(documents)
  local versions = {}
  for document in documents:gmatch('%S+') do
    versions[#versions + 1] = call('HGET', key(document, 'status'), '#version') or 0
  end
  return versions
end

function op.expiry(document)
  require_document(document)
  return call('PEXPIRETIME', key(document, 'status'))
end

function op.documents(tenant, after, limit)
  return call('ZRANGE', list_of(tenant), '(' .. after, '+', 'BYLEX', 'LIMIT', 0, limit)
end

function op.census()
  local size = 0
  for _, used in ipairs(call('HVALS', USAGE)) do size = size + used end
  return {call('HLEN', OWNERS), size, call('ZCARD', AGENDA)}
end

function op.delete(document)
  local existed, alias = exists(document), call('HGET', key(document, 'status'), '#alias')
  for _, part in ipairs({'status', 'bytes', 'text', 'readings'}) do
    call('UNLINK', key(document, part))
  end
  if alias then call('DEL', alias) end
  for _, index in ipairs({AGENDA, EXPIRY}) do call('ZREM', index, document) end
  local tenant, size = call('HGET', OWNERS, document), call('HGET', SIZES, document)
  for _, index in ipairs({OWNERS, SIZES}) do call('HDEL', index, document) end
  if tenant then call('ZREM', list_of(tenant), document) end
  if tenant and size and call('HINCRBY', USAGE, tenant, '-' .. size) <= 0 then
    call('HDEL', USAGE, tenant)
  end
  local prefix = key(document, 'memory:')
  for _, memory in ipairs(call('HKEYS', LEDGER)) do
    if memory:sub(1, #prefix) == prefix then release(memory) end
  end
  return existed
end

function op.sweep(limit)
  local expired = call('ZRANGE', EXPIRY, '-inf', '(' .. now, 'BYSCORE', 'LIMIT', 0, limit)
  for _, document in ipairs(expired) do op.delete(document) end
  reservations()
  return #expired
end

function op.claim(limit, lease)
  local claims = {}
  for i, document in ipairs(call('ZRANGE', AGENDA, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit)) do
    call('ZADD', AGENDA, now + lease, document)
    claims[i] = {document, call('HGET', key(document, 'status'), '#wakes') or 0}
  end
  return claims
end

function op.postpone(document, delay)
  call('ZADD', AGENDA, 'XX', now + delay, document)
end

function op.settle(document, wakes)
  if (call('HGET', key(document, 'status'), '#wakes') or wakes) == wakes then
    call('ZREM', AGENDA, document)
  else
    op.postpone(document, 0)
  end
end

function op.reserve_memory(document, reading, size, rank, ttl, budget, tenant)
  require_document(document)
  local memory = memory_of(document, reading)
  if call('EXISTS', memory) == 0 then
    local others, held, evicted, excess = reservations(), {[tenant] = 0}, {}, size - budget
    for _, other in ipairs(others) do
      excess, held[other.tenant] = excess + other.size, (held[other.tenant] or 0) + other.size
    end
    table.sort(others, function(a, b) return a.rank < b.rank or a.rank == b.rank and a.ttl < b.ttl end)
    for _, other in ipairs(others) do
      local lead, is_idle = held[other.tenant] - held[tenant], other.rank == 0
      local by_rank = other.rank < tonumber(rank) and (is_idle or other.tenant == tenant or lead > 0)
      local by_share = lead >= other.size + size and (is_idle or rank ~= '0')
      if excess > 0 and (by_rank or by_share) then
        evicted[#evicted + 1] = other.key
        excess, held[other.tenant] = excess - other.size, held[other.tenant] - other.size
      end
    end
    if excess > 0 then return false end
    for _, other in ipairs(evicted) do release(other) end
    call('HSET', memory, '#reserved', '')
  end
  call('PEXPIRE', memory, ttl)
  call('HSET', LEDGER, memory, size .. ' ' .. rank .. ' ' .. tenant)
  return true
end

-- After new blocks were added. They made a key of their own if the reservation had just gone.
function op.keep_blocks(document, reading, ...)
  local memory, wanted = memory_of(document, reading), {['#reserved'] = true}
  if call('HEXISTS', memory, '#reserved') == 0 then return release(memory) end
  for _, name in ipairs({...}) do wanted[name] = true end
  for _, name in ipairs(call('HKEYS', memory)) do
    if not wanted[name] then call('HDEL', memory, name) end
  end
  return true
end

function op.release_memory(document, reading)
  release(memory_of(document, reading))
end

function op.shed_memory()
  local held = call('HKEYS', LEDGER)
  for _, memory in ipairs(held) do release(memory) end
  return #held
end

function op.memory_bytes()
  local total = 0
  for _, memory in ipairs(call('HKEYS', LEDGER)) do
    -- Until it expires, the ledger may list a string that an earlier format wrote.
    local names = call('TYPE', memory).ok == 'hash' and call('HKEYS', memory) or {}
    for _, name in ipairs(names) do total = total + call('HSTRLEN', memory, name) end
  end
  return total
end

local result = op[ARGV[1]](unpack(ARGV, 2))
local cause = refusal()
if cause:find('^READONLY') then error({err = cause}) end
return result
