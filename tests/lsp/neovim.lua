-- Uses wattlens as a person would, after the manual's set-up, and prints what each step showed as JSON.

local seen = {}

local function wait_for(step, look)
  if not vim.wait(tonumber(vim.env.PATIENCE_MS), function()
    seen[step] = look()
    return seen[step]
  end, 20) then
    error(("never saw: %s, after %s"):format(step, vim.inspect(seen)))
  end
end

local function diagnostics_when(is_ready)
  return function()
    local found = vim.tbl_map(function(one)
      local marked = vim.api.nvim_buf_get_text(0, one.lnum, one.col, one.end_lnum, one.end_col, {})[1]
      return { one.code, marked, one.message }
    end, vim.diagnostic.get(0))
    return is_ready(found) and found
  end
end

local function count_is(count)
  return diagnostics_when(function(found) return #found == count end)
end

local function hints()
  return vim.tbl_map(function(one) return one.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
end

local function lenses()
  return vim.tbl_map(function(one) return one.lens.command.title end, vim.lsp.codelens.get({ bufnr = 0 }))
end

local function press(keys)
  vim.api.nvim_feedkeys(keys, "mx", false)
end

local function choose(title)
  vim.ui.select = function(items, options, on_choice)
    on_choice(vim.iter(items):find(function(item) return options.format_item(item):find(title, 1, true) end))
  end
  press("gra")
end

vim.cmd.edit("a.c")
wait_for("opened", count_is(1))
wait_for("hints", function() return #hints() > 0 and hints() end)
wait_for("lenses", function() return #lenses() > 0 and lenses() end)

press("2G^ffK")
wait_for("hover", function()
  local window = vim.b.lsp_floating_preview
  return window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, 1, false)[1]
end)

vim.fn.writefile({ "#define LAG (1)" }, "lag.h")
wait_for("header changed", count_is(2))

vim.fn.writefile({ 'device = "jetson-nano"' }, "wattlens.toml")
wait_for("device changed", diagnostics_when(function(found) return found[1] and not found[1][3]:find("Orin") end))

press("12G^")
choose("Silence this loop")
wait_for("silenced", count_is(1))

press("2G^ff")
choose("Port to CUDA")
wait_for("ported", function() return vim.fn.search("_cuda(", "nw") > 0 and vim.fn.bufexists("a_gemm_cuda.cu") == 1 end)

vim.cmd.edit({ "sums.cl", bang = true })
wait_for("kernel", function() return lenses()[1] end)

io.write(vim.json.encode(seen))
