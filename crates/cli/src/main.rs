fn main() -> std::process::ExitCode {
    pi_tmux_agents::commands::main()
}
