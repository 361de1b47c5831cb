"""What every run of the first release has in its settings.json."""

# Those runs have no record of their own to check it against. Other settings may take a default.
SETTING_NAMES = """
env preset seed init_from init_pattern double dueling per n_step algorithm head noisy munchausen
frame_skip sticky noop_max max_frames full_action_space life_terminal reward_clip frame_size
frame_stack crop grey resize max_pool pixel_divisor center_frames network layers layer_norm
split_streams shared_bias output_relu init noisy_sigma num_envs batch_size replay_size
learning_starts train_freq target_update_freq target_tau discount huber_delta loss_reduction
augment_shift ema_decay per_alpha per_beta per_beta_steps rollout_steps rollout_epochs q_lambda
optimizer learning_rate lr_schedule lr_steps lr_final_share lr_stairs optimizer_epsilon
rmsprop_decay max_grad_norm epsilon_start epsilon_final epsilon_steps explore_hold atoms v_min v_max
quantiles iqn_samples quantile_kappa munchausen_temperature munchausen_scale munchausen_clip steps
episodes target_score patience log_freq log_console save_model_freq checkpoint_steps
checkpoint_seconds video_freq diagnostics_freq trace_freq eval_freq eval_episodes eval_env eval_seed
eval_epsilon eval_noop_max eval_max_frames threads onednn compress_replay env_workers
""".split()  # noqa: SIM905
