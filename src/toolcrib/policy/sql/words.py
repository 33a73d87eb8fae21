"""The functions and commands that are known to change nothing. What is not listed asks."""

from toolcrib.introspection.words import vocabulary

FUNCTIONS = vocabulary("""
    count count_big count_if countif sum total avg min max median mode stddev stddev_pop stddev_samp stdev variance
    var_pop var_samp corr covar_pop covar_samp regr_slope regr_intercept regr_r2 bool_and bool_or every bit_and bit_or
    any_value array_agg string_agg group_concat listagg percentile_cont percentile_disc approx_count_distinct grouping
    row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value

    cast try_cast safe_cast convert try_convert coalesce nullif ifnull isnull nvl nvl2 decode if iif iff greatest least
    typeof pg_typeof num_nulls num_nonnulls isnumeric isdate

    abs sign round trunc truncate floor ceil ceiling mod div power pow sqrt cbrt exp ln log log2 log10 pi degrees
    radians sin cos tan asin acos atan atan2 width_bucket random rand safe_divide

    length len char_length character_length octet_length bit_length datalength lower upper lcase ucase initcap trim
    ltrim rtrim btrim lpad rpad left right substr substring substring_index mid overlay position strpos instr locate
    charindex patindex replace translate reverse repeat replicate stuff concat concat_ws format printf split split_part
    starts_with ends_with contains ascii chr char unicode hex unhex to_hex encode md5 sha1 sha2 sha256 quote soundex
    quote_ident quote_literal quotename like glob find_in_set string_split string_to_array array_to_string
    regexp_replace regexp_match regexp_matches regexp_like regexp_substr regexp_extract regexp_count regexp_instr
    regexp_split_to_array regexp_split_to_table to_tsvector to_tsquery plainto_tsquery websearch_to_tsquery ts_rank
    ts_headline to_char to_number

    now current_date current_time current_timestamp localtime localtimestamp curdate curtime getdate getutcdate sysdate
    sysdatetime utc_timestamp date time datetime timestamp julianday unixepoch strftime extract date_part datepart
    datename date_trunc datetrunc date_bin date_add date_sub dateadd datediff date_diff timediff timestampdiff
    timestampadd timestamp_trunc date_format str_to_date from_unixtime unix_timestamp to_date to_timestamp make_date
    make_time make_timestamp make_interval age timezone convert_tz year quarter month week day hour minute second
    dayofweek dayofmonth dayofyear weekday yearweek dayname monthname last_day eomonth add_months months_between
    datefromparts justify_interval

    json json_agg jsonb_agg json_object_agg jsonb_object_agg json_build_object jsonb_build_object json_build_array
    jsonb_build_array json_object json_array json_arrayagg json_objectagg json_group_array json_group_object to_json
    to_jsonb row_to_json array_to_json json_extract json_unquote json_value json_query json_type json_valid json_keys
    json_length json_contains json_typeof jsonb_typeof json_array_length jsonb_array_length json_each jsonb_each
    json_each_text jsonb_each_text json_tree json_array_elements jsonb_array_elements json_array_elements_text
    jsonb_array_elements_text json_object_keys jsonb_object_keys json_extract_path json_extract_path_text
    jsonb_extract_path jsonb_extract_path_text jsonb_path_query jsonb_path_exists jsonb_pretty jsonb_strip_nulls
    array array_length array_position array_append array_cat array_remove cardinality unnest generate_series row

    version sqlite_version database schema current_database current_schema current_user db_name schema_name object_name
    object_id format_type obj_description col_description to_regclass pg_size_pretty pg_relation_size pg_table_size
    pg_total_relation_size pg_indexes_size pg_database_size pg_get_indexdef pg_get_constraintdef pg_get_viewdef
    pg_get_expr pg_get_userbyid pg_table_is_visible pragma_table_info pragma_table_xinfo pragma_index_list
    pragma_index_info pragma_foreign_key_list
""")

BEFORE_BRACKETS = vocabulary("""
    select distinct all any some from join lateral apply on using where and or not in exists between ilike is as
    materialized case when then else by having over filter group rollup cube sets union intersect except values limit
    offset top interval qualify zone
    varchar nvarchar nchar character varying varchar2 numeric decimal number float binary varbinary timestamptz
""")
"""Keywords and types, which a bracket may follow without being a call."""

WRITES = vocabulary("insert update delete merge into drop alter create grant revoke exec execute nextval")
"""Words that no read holds unquoted, whatever the parser made of them."""

TSQL_STATEMENTS = vocabulary("""
    backup begin break bulk checkpoint close commit continue dbcc deallocate declare deny disable dump enable get goto
    if kill load move open print raiserror readtext receive reconfigure restore return revert rollback save send set
    setuser shutdown throw truncate updatetext use waitfor while writetext updlock xlock tablock tablockx holdlock
""")
"""T-SQL needs nothing between two statements, so the start of a second one can be parsed as an alias."""

PRAGMAS_OF_A_NAME = vocabulary("""
    table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list foreign_key_check
    integrity_check quick_check
""")
PRAGMAS_ALONE = PRAGMAS_OF_A_NAME | vocabulary("""
    database_list collation_list function_list compile_options user_version schema_version application_id encoding
    page_count page_size freelist_count foreign_keys journal_mode
""")
"""With a value, in brackets too, these would set it."""
