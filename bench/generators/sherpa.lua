-- A wrk script that puts one workload on Sherpa, and prints its rate and sampled latencies as JSON.
-- It takes NAME=VALUE arguments, and one thread.
--
-- wrk does not say which request a reply answers. So each request is filed under the reply it
-- should get, and a reply is right only if a request is waiting for it. Latency is timed here as
-- well: wrk's own figures include made-up samples for stalls, which the peers' generators do not add.

local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } instant;
  int clock_gettime(int clock, instant *now);
]])

local CLOCK_MONOTONIC = 1
local ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
local TEXT_BYTES = 2 ^ 20
local RECORD_OPENING = '{"key":"'

local random, format = math.random, string.format
local now = ffi.new("instant")
local run, waiting = {}, {}
local text, headers, key_bytes, record_bytes, worker

-- Globals, because done() runs in another interpreter and can fetch only those.
latencies_us, wrong_replies, first_wrong_reply = {}, 0, nil

local function microseconds()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, now)
  return tonumber(now.seconds) * 1e6 + tonumber(now.nanoseconds) / 1e3
end

function setup(thread)
  worker = thread
end

-- Milliseconds until the next request is due. One that is late is sent at once.
local due_us
local function pace()
  due_us = (due_us or microseconds()) + 1e6 / run.rate
  return math.max(0, (due_us - microseconds()) / 1e3)
end

function init(arguments)
  for _, argument in ipairs(arguments) do
    local name, value = argument:match("(.-)=(.*)")
    run[name] = tonumber(value) or value
  end
  math.randomseed(run.seed)
  delay = run.rate and pace
  local letters = ffi.new("char[?]", TEXT_BYTES)
  for i = 0, TEXT_BYTES - 1 do
    letters[i] = ALPHABET:byte(random(#ALPHABET))
  end
  text = ffi.string(letters, TEXT_BYTES)
  headers = format(" HTTP/1.1\r\nHost: %s:%s\r\n", wrk.host, wrk.port)
  key_bytes = #tostring(run.first_key)
  record_bytes = run.fields * run.value_bytes
end

-- A reply is named by its first key and the number of whole records in it: none, for an update.
local function reply_name(key, records)
  return key * (run.longest_scan + 1) + records
end

local function expect(key, records)
  local name = reply_name(key, records)
  waiting[name] = waiting[name] or {}
  table.insert(waiting[name], microseconds())
end

local function some_key()
  if not run.hot_start then return run.first_key + random(0, run.records - 1) end
  local hot = run.records / 5
  local offset = random() < 0.8 and random(0, hot - 1) or random(hot, run.records - 1)
  return run.first_key + (math.floor(run.hot_start * run.records) + offset) % run.records
end

local function update()
  local key = some_key()
  local from = random(TEXT_BYTES - run.value_bytes)
  local value = text:sub(from, from + run.value_bytes - 1)
  local body = format('{"fields":{"field%d":"%s"}}', random(0, run.fields - 1), value)
  expect(key, 0)
  return format("POST /V1/set/%s/%d%sContent-Length: %d\r\n\r\n%s", run.table, key, headers, #body, body)
end

local function scan()
  local key = run.first_key + random(0, run.records - run.longest_scan)
  local length = random(run.longest_scan)
  expect(key, length)
  return format("GET /V1/ordered_scan/%s?start-key=%d&limit=%d%s\r\n", run.table, key, length, headers)
end

local function read()
  local key = some_key()
  expect(key, 1)
  return format("GET /V1/get/%s/%d%s\r\n", run.table, key, headers)
end

function request()
  local choice = random(0, 99)
  if choice < run.update_percent then return update() end
  if choice < run.update_percent + run.scan_percent then return scan() end
  return read()
end

local function next_key(body, from)
  local _, opened = body:find(RECORD_OPENING, from, true)
  return opened and tonumber(body:sub(opened + 1, opened + key_bytes)), opened
end

-- Hops from key to key, since parsing a scan's JSON would cost more than serving it. A record that
-- is too short makes the hop miss the next key or pass the end.
local function name_of(body)
  local first, at = next_key(body, 1)
  if not first then return nil end
  if #body < record_bytes then
    return body:find('"version":"', at, true) and reply_name(first, 0)
  end
  local key, records = first, 0
  while key do
    if key ~= first + records or at + record_bytes > #body then return nil end
    records = records + 1
    key, at = next_key(body, at + record_bytes)
  end
  return reply_name(first, records)
end

function response(status, _, body)
  local name = status == 200 and name_of(body)
  local sent = waiting[name]
  if not sent then
    wrong_replies = wrong_replies + 1
    first_wrong_reply = first_wrong_reply or format("%d %s", status, body:sub(1, 300))
    return
  end
  local began = table.remove(sent, 1)
  if #sent == 0 then waiting[name] = nil end
  if random() < run.sample_rate then
    latencies_us[#latencies_us + 1] = math.floor(microseconds() - began)
  end
end

local function fail(...)
  print(format(...))
  os.exit(1)
end

function done(summary)
  if worker:get("wrong_replies") > 0 then
    fail("%d wrong replies. The first: %s", worker:get("wrong_replies"), worker:get("first_wrong_reply"))
  end
  for kind, count in pairs(summary.errors) do
    if count > 0 then fail("%d %s errors", count, kind) end
  end
  local rate = summary.requests / summary.duration * 1e6
  local samples = table.concat(worker:get("latencies_us"), ",")
  print(format('{"per_second": %f, "sampled_latencies_us": [%s]}', rate, samples))
end
