"""The names that a paradigm cannot use for its factors and named values.

Never add to these lists. Any other name belongs to the paradigm that uses it, even when reachrig or
a lab's task gains a setting or column of that name. That is why adding a setting or column cannot
break an existing file. The columns of a lab's task are kept in the same way: see `lab_columns`.
"""

_SETTINGS = """
    abort_on background clamp control cursor_color cursor_radius cursor_range cursor_shape delay
    distance duration end_radius end_time endpoint_time ends_by feedback feedback_color
    feedback_delay feedback_from feedback_shapes feedback_text feedback_time flash_at
    follow_through font gain go_color go_delay hold hold_cursor input_x input_y intertrial jump_at
    late_color max_attempts measure_also_at measure_at messages mirror miss_color movement_time
    noise payment period reaction_time recentre repeat_on report report_by return_guide
    return_radius reward reward_color reward_look reward_zone rotation scenery score show_score
    show_total sounds start_color start_radius start_shape target target_color target_jump
    target_radius target_shape target_time task task_error_clamp text text_color text_height
    text_position timeout tracking type
"""
_COLUMNS = """
    analysis_flip attempt block block_path block_score block_trial clamp_deg counted
    cursor_angle_2_deg cursor_angle_deg cursor_radius_m cursor_range_high_m cursor_range_low_m day
    delay_s distance_m due_s duration_s end_error_m end_radius_m end_s end_time_s end_x_m end_y_m
    endpoint_time_s feedback_delay_s feedback_s feedback_time_s flash_at_m go_delay_s go_s
    hand_angle_2_deg hand_angle_deg hold_s in_zone interrupted intertrial_s jump_at_m lateness_s
    max_frame_gap_s max_tick_gap_s mean_acceleration_m_s2 mean_error_m measure_also_at_m
    measure_at_m mirror_deg missed movement_end_s movement_start_s movement_time_high_s
    movement_time_low_s movement_time_s noise_deg noise_x_m noise_y_m on_target onset_s origin_x_m
    origin_y_m outcome participant period_s reaction_time_high_s reaction_time_low_s
    reaction_time_s report_deg report_time_s return_radius_m reward_high_deg reward_low_deg
    rewarded rms_error_m rotation_deg session start_radius_m start_s target_deg target_jump_deg
    target_radius_m target_time_s task_error_clamp_m task_error_deg text_height_m
    text_position_x_m text_position_y_m time_on_target_s timeout_s too_early too_fast too_late
    too_slow total_score trial trigger_s
"""
RESERVED_SETTINGS = frozenset(_SETTINGS.split())
RESERVED_COLUMNS = frozenset(_COLUMNS.split())
