# What the clients' own tools do, by name. `*` stands for any text. Any other tool is judged like an upstream's.
tools:
  shell: [Bash, Monitor, Shell, exec_command, runTerminalCommand, run_in_terminal, run_shell_command, send_to_terminal,
          shell, shell_command, terminal]
  powershell: [PowerShell]
  code: [execute_code]
  write: [Edit, EditNotebook, MultiEdit, NotebookEdit, StrReplace, Write, apply_patch, createFile, create_file, editFiles,
          edit_file, edit_notebook_file, insert_edit_into_file, multi_replace_string_in_file, patch, replace,
          replace_string_in_file, write_file]
  delete: [Delete, deleteFile, delete_file]
  read: [Grep, Read, grep_search, readFile, read_file, read_many_files, search_file_content, search_files, view_image]
  fetch: [WebFetch, fetch_webpage, web_extract, web_fetch]
  desktop: [computer_use, "mcp_*computer-use_*", "mcp_*computer_use_*", "mcp_*cua-driver_*"]
  # They look, or manage the client's own conversation, plans, terminals and subagents.
  plain: [Agent, AskUserQuestion, BashOutput, "Cron*", "Enter*", "Exit*", Glob, KillBash, KillShell, LS, LSP, "List*", ReadLints,
          SemanticSearch, SendMessage, Skill, SlashCommand, "Task*", "Todo*", ToolSearch, WebSearch, activate_skill, ask_user,
          clarify, close_agent, close_terminal, delegate_task, "*_plan_mode", exec, file_search, "get_*", glob, google_web_search,
          invoke_agent, kill_terminal, "list_*", manage_todo_list, memory, process, read_terminal, "request_user_input*",
          runSubagent, runTests, semantic_search, send_input, "*send_message_to_user*", "collaboration*", send_message, session_search, skill_view, skills_list, spawn_agent,
          todo, tool_search, update_plan, wait, wait_agent, web_search, write_stdin, write_todos]

# The arguments that name files, and the folder that a command starts in.
paths: [absolute_path, destination, filePath, file_path, files, glob, include, notebook_path, path, paths, source, target_file,
        target_notebook]
folders: [cwd, dir_path, directory, workdir, working_directory]
