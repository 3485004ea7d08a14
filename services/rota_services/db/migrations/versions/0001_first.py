"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "access_revision",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Uuid(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="access_revision_pk"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid()),
        sa.Column("actor_id", sa.Text(), nullable=False),
        sa.Column("actor_name", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Uuid()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="audit_pk"),
    )
    op.create_index("audit_age", "audit", ["created_at", "id"])
    op.create_index(
        "audit_person",
        "audit",
        ["person_id", "created_at", "id"],
        postgresql_where=sa.text("person_id IS NOT NULL"),
    )
    op.create_index("audit_space", "audit", ["space_id", "created_at", "id"])
    op.create_table(
        "metrics",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("value", sa.Numeric(), nullable=False),
        sa.PrimaryKeyConstraint("name", "labels", "part", name="metrics_pk"),
    )
    op.create_table(
        "nodes",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.BigInteger(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("capacity", sa.BigInteger(), nullable=False),
        sa.Column("load", sa.BigInteger(), nullable=False),
        sa.Column("consuming", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="nodes_pk"),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("email", sa.Text()),
        sa.Column("issuer", sa.Text()),
        sa.Column("subject", sa.Text()),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("operator", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("disabled_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="people_pk"),
    )
    op.create_index(
        "people_email",
        "people",
        ["email"],
        unique=True,
        postgresql_where=sa.text("email IS NOT NULL"),
    )
    op.create_index(
        "people_subject",
        "people",
        ["issuer", "subject"],
        unique=True,
        postgresql_where=sa.text("subject IS NOT NULL"),
    )
    op.create_table(
        "providers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("paused_until", sa.DateTime(timezone=True)),
        sa.Column("in_flight", sa.BigInteger(), nullable=False),
        sa.Column("contended", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="providers_pk"),
    )
    op.create_table(
        "receipts",
        sa.Column("actor_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("actor_id", "key", name="receipts_pk"),
    )
    op.create_index("receipts_age", "receipts", ["created_at"])
    op.create_table(
        "spaces",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("icon", sa.Text()),
        sa.Column("folder", sa.Text()),
        sa.Column("machine", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="spaces_pk"),
    )
    op.create_index("spaces_name", "spaces", ["name"], unique=True)
    op.create_table(
        "agents",
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("made_for", sa.Uuid()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("profile", sa.JSON(), nullable=False),
        sa.Column("listing", sa.JSON()),
        sa.Column("app_config", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="agents_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "id", name="agents_pk"),
    )
    op.create_table(
        "grants",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="grants_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("kind", "holder", "space_id", name="grants_pk"),
    )
    op.create_index("grants_space", "grants", ["space_id"])
    op.create_table(
        "joined_teams",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("agents", sa.JSON(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("mirror", sa.JSON(), nullable=False),
        sa.Column("node_id", sa.Uuid()),
        sa.Column("joined_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("left_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="joined_teams_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="joined_teams_pk"),
    )
    op.create_index(
        "joined_teams_team",
        "joined_teams",
        ["team_id"],
        unique=True,
        postgresql_where=sa.text("left_at IS NULL"),
    )
    op.create_table(
        "space_policies",
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("revision", sa.Uuid()),
        sa.Column("models", sa.JSON()),
        sa.Column("shared_providers", sa.JSON()),
        sa.Column("addresses", sa.JSON(), nullable=False),
        sa.Column("default_model", sa.Text()),
        sa.Column("retention_days", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="space_policies_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", name="space_policies_pk"),
    )
    op.create_table(
        "space_providers",
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("secrets", sa.JSON(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="space_providers_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "name", name="space_providers_pk"),
    )
    op.create_table(
        "teams",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("lead_id", sa.Text(), nullable=False),
        sa.Column("structured", sa.Boolean(), nullable=False),
        sa.Column("proposed", sa.Boolean(), nullable=False),
        sa.Column("conversation_id", sa.Uuid()),
        sa.Column("collaboration_run_id", sa.Uuid()),
        sa.Column("temporary", sa.Boolean(), nullable=False),
        sa.Column("main_thread_id", sa.Uuid(), nullable=False),
        sa.Column("charter", sa.JSON(), nullable=False),
        sa.Column("self_priced", sa.JSON(), nullable=False),
        sa.Column("template_name", sa.Text()),
        sa.Column("naming", sa.Text()),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("disbanded_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="teams_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="teams_pk"),
    )
    op.create_index(
        "teams_conversation",
        "teams",
        ["conversation_id"],
        postgresql_where=sa.text("conversation_id IS NOT NULL"),
    )
    op.create_index(
        "teams_name",
        "teams",
        ["space_id", "name", "hidden"],
        unique=True,
        postgresql_where=sa.text("disbanded_at IS NULL"),
    )
    op.create_index(
        "teams_serving",
        "teams",
        ["id"],
        postgresql_where=sa.text("disbanded_at IS NULL AND (charter ->> 'tool_servers') <> '{}'"),
    )
    op.create_index("teams_space", "teams", ["space_id", "created_at"])
    op.create_table(
        "templates",
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="templates_space_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "name", name="templates_pk"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Uuid()),
        sa.Column("parent_id", sa.Uuid()),
        sa.Column("roles", sa.JSON()),
        sa.Column("home", sa.Uuid()),
        sa.Column("rate_limit", sa.BigInteger()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["tokens.id"], name="tokens_parent_id_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="tokens_person_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="tokens_pk"),
    )
    op.create_index("tokens_expiry", "tokens", ["expires_at"])
    op.create_index("tokens_hash", "tokens", ["hash"], unique=True)
    op.create_index(
        "tokens_parent", "tokens", ["parent_id"], postgresql_where=sa.text("parent_id IS NOT NULL")
    )
    op.create_index(
        "tokens_person", "tokens", ["person_id"], postgresql_where=sa.text("person_id IS NOT NULL")
    )
    op.create_table(
        "agent_revisions",
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("profile", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id", "agent_id"],
            ["agents.space_id", "agents.id"],
            name="agent_revisions_space_id_agent_id_fk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("space_id", "agent_id", "revision", name="agent_revisions_pk"),
    )
    op.create_table(
        "budgets",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("limit_usd", sa.Numeric()),
        sa.Column("limit_tokens", sa.BigInteger()),
        sa.Column("spent_usd", sa.Numeric(), nullable=False),
        sa.Column("spent_tokens", sa.BigInteger(), nullable=False),
        sa.Column("held_usd", sa.Numeric(), nullable=False),
        sa.Column("held_tokens", sa.BigInteger(), nullable=False),
        sa.Column("contended", sa.Boolean(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Uuid(), nullable=False),
        sa.Column("period", sa.Text()),
        sa.Column("period_ends_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="budgets_space_id_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="budgets_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="budgets_pk"),
    )
    op.create_index("budgets_owner", "budgets", ["owner_id", "period"], unique=True)
    op.create_index("budgets_team", "budgets", ["team_id"])
    op.create_table(
        "contacts",
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("role", sa.BigInteger()),
        sa.Column("session_id", sa.Uuid()),
        sa.Column("conversation", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("released", sa.Text()),
        sa.Column("loaded_revision", sa.BigInteger()),
        sa.Column("briefing", sa.Text(), nullable=False),
        sa.Column("activation", sa.Text()),
        sa.Column("offer", sa.JSON()),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="contacts_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("team_id", "number", name="contacts_pk"),
    )
    op.create_index(
        "contacts_activation",
        "contacts",
        ["activation"],
        unique=True,
        postgresql_where=sa.text("activation IS NOT NULL"),
    )
    op.create_index(
        "contacts_token",
        "contacts",
        ["token_hash"],
        unique=True,
        postgresql_where=sa.text("token_hash IS NOT NULL"),
    )
    op.create_table(
        "dispatches",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Uuid()),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("opened_run", sa.Boolean(), nullable=False),
        sa.Column("budget_id", sa.Uuid()),
        sa.Column("capped", sa.Boolean(), nullable=False),
        sa.Column("backed", sa.Boolean(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("provider", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("effort", sa.Text()),
        sa.Column("repository", sa.JSON()),
        sa.Column("imported", sa.JSON()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text()),
        sa.Column("worktree", sa.Text()),
        sa.Column("base", sa.Text()),
        sa.Column("head", sa.Text()),
        sa.Column("commits", sa.BigInteger()),
        sa.Column("merged", sa.Boolean()),
        sa.Column("posted", sa.Text()),
        sa.Column("session", sa.Text()),
        sa.Column("usd", sa.Numeric()),
        sa.Column("error", sa.Text()),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="dispatches_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="dispatches_pk"),
    )
    op.create_index(
        "dispatches_live", "dispatches", ["team_id"], postgresql_where=sa.text("ended_at IS NULL")
    )
    op.create_index("dispatches_member", "dispatches", ["team_id", "member", "ended_at"])
    op.create_index("dispatches_seat", "dispatches", ["team_id", "item", "member", "started_at"])
    op.create_table(
        "host_answers",
        sa.Column("joined_id", sa.Uuid(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("saved_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["joined_id"], ["joined_teams.id"], name="host_answers_joined_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("joined_id", "target", name="host_answers_pk"),
    )
    op.create_table(
        "invites",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("scope", sa.JSON(), nullable=False),
        sa.Column("parent_id", sa.Uuid()),
        sa.Column("guest_id", sa.Uuid()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("token_id", sa.Uuid()),
        sa.Column("person_id", sa.Uuid()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="invites_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="invites_pk"),
    )
    op.create_index("invites_team", "invites", ["team_id"])
    op.create_index("invites_token", "invites", ["token_hash"], unique=True)
    op.create_table(
        "members",
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("duty", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("delegates_to", sa.JSON()),
        sa.Column("sync", sa.JSON(), nullable=False),
        sa.Column("asks", sa.Boolean(), nullable=False),
        sa.Column("accepts_checks", sa.Boolean(), nullable=False),
        sa.Column("stages", sa.JSON()),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("about", sa.JSON(), nullable=False),
        sa.Column("added_by", sa.Text()),
        sa.Column("joined_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id", "agent_id"],
            ["agents.space_id", "agents.id"],
            name="members_space_id_agent_id_fk",
        ),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="members_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("team_id", "agent_id", name="members_pk"),
    )
    op.create_index("members_agent", "members", ["space_id", "agent_id"])
    op.create_table(
        "notes",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("edited_by", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="notes_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="notes_pk"),
    )
    op.create_index("notes_team", "notes", ["team_id", "created_at", "id"])
    op.create_index(
        "notes_words",
        "notes",
        [
            sa.literal_column(
                "string_to_array(team_id::text || replace(words, ' ', ' ' || team_id::text), ' ')"
            )
        ],
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
    )
    op.create_table(
        "role_revisions",
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("role", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("pruned", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="role_revisions_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("team_id", "role", "revision", name="role_revisions_pk"),
    )
    op.create_table(
        "rolls",
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("repository", sa.Text()),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("reviewer_id", sa.Text()),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="rolls_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("team_id", "space_id", name="rolls_pk"),
    )
    op.create_index("rolls_repository", "rolls", ["space_id", "repository"], unique=True)
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="snapshots_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="snapshots_pk"),
    )
    op.create_index("snapshots_team", "snapshots", ["team_id"])
    op.create_table(
        "threads",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("member_id", sa.Text()),
        sa.Column("title", sa.Text()),
        sa.Column("last_run_id", sa.Uuid()),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("active_at", sa.DateTime(timezone=True)),
        sa.Column("archived_at", sa.DateTime(timezone=True)),
        sa.Column("last_event", sa.BigInteger(), nullable=False),
        sa.Column("last_serial", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="threads_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="threads_pk"),
    )
    op.create_index(
        "threads_talk", "threads", ["team_id", "kind"], postgresql_where=sa.text("kind <> 'run'")
    )
    op.create_index("threads_team", "threads", ["team_id", "created_at", "id"])
    op.create_table(
        "triggers",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("secrets", sa.JSON(), nullable=False),
        sa.Column("overlap", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("hook_path", sa.Text()),
        sa.Column("zone", sa.Text()),
        sa.Column("folder", sa.Text()),
        sa.Column("machine", sa.Text()),
        sa.Column("watched_until", sa.DateTime(timezone=True)),
        sa.Column("next_at", sa.DateTime(timezone=True)),
        sa.Column("not_before", sa.DateTime(timezone=True)),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("thread_id", sa.Uuid()),
        sa.Column("agent_id", sa.Text()),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("fired", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("last_fired_at", sa.DateTime(timezone=True)),
        sa.Column("last_run_id", sa.Uuid()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="triggers_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="triggers_pk"),
    )
    op.create_index(
        "triggers_due", "triggers", ["due_at"], postgresql_where=sa.text("due_at IS NOT NULL")
    )
    op.create_index(
        "triggers_hook",
        "triggers",
        ["hook_path"],
        postgresql_where=sa.text("hook_path IS NOT NULL"),
    )
    op.create_index(
        "triggers_suspended", "triggers", ["thread_id"], postgresql_where=sa.text("suspended")
    )
    op.create_index("triggers_team", "triggers", ["team_id"])
    op.create_index(
        "triggers_thread",
        "triggers",
        ["thread_id"],
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_index(
        "triggers_watching",
        "triggers",
        ["machine"],
        postgresql_where=sa.text("machine IS NOT NULL"),
    )
    op.create_table(
        "usage_days",
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("day", sa.DateTime(timezone=True), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("through", sa.DateTime(timezone=True), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("usd", sa.Numeric()),
        sa.Column("unpriced_tokens", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cache_read_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cache_write_tokens", sa.BigInteger(), nullable=False),
        sa.Column("reasoning_tokens", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="usage_days_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("team_id", "day", "agent_id", "model", name="usage_days_pk"),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid()),
        sa.Column("name", sa.Text()),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("secrets", sa.JSON(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("not_before", sa.DateTime(timezone=True)),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["spaces.id"], name="webhooks_space_id_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["team_id"], ["teams.id"], name="webhooks_team_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="webhooks_pk"),
    )
    op.create_index("webhooks_space", "webhooks", ["space_id"])
    op.create_index("webhooks_team", "webhooks", ["team_id"])
    op.create_table(
        "attachments",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("image", sa.JSON()),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="attachments_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="attachments_pk"),
    )
    op.create_index("attachments_thread", "attachments", ["thread_id"])
    op.create_table(
        "content_parts",
        sa.Column("content_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("object_id", sa.Uuid()),
        sa.Column("loose_since", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="content_parts_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("content_id", "number", name="content_parts_pk"),
    )
    op.create_index(
        "content_parts_inline",
        "content_parts",
        ["content_id"],
        postgresql_where=sa.text("octet_length(data) > 0"),
    )
    op.create_index(
        "content_parts_loose",
        "content_parts",
        ["loose_since"],
        postgresql_where=sa.text("loose_since IS NOT NULL"),
    )
    op.create_index(
        "content_parts_object",
        "content_parts",
        ["object_id"],
        postgresql_where=sa.text("object_id IS NOT NULL"),
    )
    op.create_index("content_parts_thread", "content_parts", ["thread_id"])
    op.create_table(
        "events",
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="events_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", "seq", name="events_pk"),
    )
    op.create_index(
        "events_task", "events", ["task_id"], postgresql_where=sa.text("task_id IS NOT NULL")
    )
    op.create_table(
        "firings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("trigger_id", sa.Uuid(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.Column("goal", sa.Text()),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["trigger_id"], ["triggers.id"], name="firings_trigger_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="firings_pk"),
    )
    op.create_index("firings_age", "firings", ["created_at"])
    op.create_index("firings_key", "firings", ["trigger_id", "key"])
    op.create_index("firings_listed", "firings", ["trigger_id", "created_at", "id"])
    op.create_index("firings_live", "firings", ["trigger_id"], postgresql_where=sa.text("live"))
    op.create_table(
        "guests",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("invite_id", sa.Uuid(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("link_id", sa.Uuid()),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("joined_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["invite_id"], ["invites.id"], name="guests_invite_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="guests_pk"),
    )
    op.create_index("guests_team", "guests", ["team_id"])
    op.create_index("guests_token", "guests", ["token_hash"], unique=True)
    op.create_table(
        "messages",
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("team_id", sa.Uuid()),
        sa.Column("item", sa.Text()),
        sa.Column("post_kind", sa.Text()),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("author_name", sa.Text(), nullable=False),
        sa.Column("posted_by", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="messages_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", "serial", name="messages_pk"),
    )
    op.create_index(
        "messages_channel",
        "messages",
        ["team_id", "created_at", "serial"],
        postgresql_where=sa.text("kind = 'post'"),
    )
    op.create_index(
        "messages_chat",
        "messages",
        ["thread_id", "serial"],
        postgresql_where=sa.text("kind IN ('chat', 'notice')"),
    )
    op.create_index(
        "messages_findings",
        "messages",
        ["thread_id", "serial"],
        postgresql_where=sa.text("kind = 'finding'"),
    )
    op.create_index(
        "messages_item",
        "messages",
        ["team_id", "item", "created_at", "serial"],
        postgresql_where=sa.text("kind = 'post'"),
    )
    op.create_index(
        "messages_task", "messages", ["task_id"], postgresql_where=sa.text("task_id IS NOT NULL")
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tries", sa.JSON(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name="notices_webhook_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="notices_pk"),
    )
    op.create_index("notices_age", "notices", ["created_at"])
    op.create_index(
        "notices_due", "notices", ["due_at"], postgresql_where=sa.text("due_at IS NOT NULL")
    )
    op.create_index("notices_listed", "notices", ["webhook_id", "created_at", "id"])
    op.create_index(
        "notices_owed",
        "notices",
        ["webhook_id", "due_at"],
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("limit_usd", sa.Numeric()),
        sa.Column("limit_tokens", sa.BigInteger()),
        sa.Column("spent_usd", sa.Numeric(), nullable=False),
        sa.Column("spent_tokens", sa.BigInteger(), nullable=False),
        sa.Column("held_usd", sa.Numeric(), nullable=False),
        sa.Column("held_tokens", sa.BigInteger(), nullable=False),
        sa.Column("contended", sa.Boolean(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("team_name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=False),
        sa.Column("standing", sa.Boolean(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("fork", sa.JSON()),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("output_schema", sa.JSON()),
        sa.Column("reports_to", sa.Uuid()),
        sa.Column("item_id", sa.Uuid()),
        sa.Column("file_ids", sa.JSON(), nullable=False),
        sa.Column("folder", sa.Text()),
        sa.Column("machine", sa.Text()),
        sa.Column("default_model", sa.Text()),
        sa.Column("first_event", sa.BigInteger(), nullable=False),
        sa.Column("traceparent", sa.Text()),
        sa.Column("last_event", sa.BigInteger()),
        sa.Column("deadline", sa.DateTime(timezone=True)),
        sa.Column("fails_on_wait", sa.Boolean(), nullable=False),
        sa.Column("needs_prices", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("doomed_by", sa.Uuid()),
        sa.Column("result", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("holds", sa.BigInteger(), nullable=False),
        sa.Column("active_turns", sa.BigInteger(), nullable=False),
        sa.Column("open_decisions", sa.BigInteger(), nullable=False),
        sa.Column("turns_taken", sa.BigInteger(), nullable=False),
        sa.Column("turn_limit", sa.BigInteger(), nullable=False),
        sa.Column("stalled", sa.Text()),
        sa.Column("chat_wakes", sa.BigInteger(), nullable=False),
        sa.Column("corrected", sa.JSON(), nullable=False),
        sa.Column("has_files", sa.Boolean(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("priced_calls", sa.BigInteger(), nullable=False),
        sa.Column("usage", sa.JSON(), nullable=False),
        sa.Column("unpriced_tokens", sa.BigInteger(), nullable=False),
        sa.Column("models", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="runs_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="runs_pk"),
    )
    op.create_index("runs_by_age", "runs", ["created_at", "id"])
    op.create_index("runs_by_team", "runs", ["team_id", "created_at", "id"])
    op.create_index(
        "runs_cut_short",
        "runs",
        ["status", "created_at", "id"],
        postgresql_where=sa.text("status IN ('failed', 'cancelled')"),
    )
    op.create_index(
        "runs_deadline",
        "runs",
        ["deadline"],
        postgresql_where=sa.text("ended_at IS NULL AND deadline IS NOT NULL"),
    )
    op.create_index(
        "runs_open", "runs", ["created_at", "id"], postgresql_where=sa.text("ended_at IS NULL")
    )
    op.create_index(
        "runs_open_of_team",
        "runs",
        ["team_id", "created_at"],
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_index(
        "runs_standing", "runs", ["team_id", "created_at"], postgresql_where=sa.text("standing")
    )
    op.create_index("runs_thread", "runs", ["thread_id"])
    op.create_index(
        "runs_unreported", "runs", ["ended_at"], postgresql_where=sa.text("reports_to IS NOT NULL")
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("advises", sa.Uuid()),
        sa.Column("model", sa.Text()),
        sa.Column("profile", sa.JSON()),
        sa.Column("seated", sa.Boolean(), nullable=False),
        sa.Column("replay", sa.JSON()),
        sa.Column("dropped_by_member", sa.Boolean(), nullable=False),
        sa.Column("chore", sa.JSON()),
        sa.Column("lent", sa.JSON()),
        sa.Column("cli_session", sa.JSON()),
        sa.Column("heard", sa.BigInteger(), nullable=False),
        sa.Column("live_turn_id", sa.Uuid()),
        sa.Column("jobs", sa.JSON(), nullable=False),
        sa.Column("next_step", sa.BigInteger(), nullable=False),
        sa.Column("first_step", sa.BigInteger(), nullable=False),
        sa.Column("counted_tokens", sa.BigInteger(), nullable=False),
        sa.Column("counted_with", sa.Text(), nullable=False),
        sa.Column("uncounted_bytes", sa.BigInteger(), nullable=False),
        sa.Column("total_bytes", sa.BigInteger(), nullable=False),
        sa.Column("uncounted_images", sa.BigInteger(), nullable=False),
        sa.Column("total_images", sa.BigInteger(), nullable=False),
        sa.Column("recent_calls", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="sessions_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="sessions_pk"),
    )
    op.create_index("sessions_thread", "sessions", ["thread_id", "purpose"])
    op.create_table(
        "snapshot_contents",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["id"], ["snapshots.id"], name="snapshot_contents_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="snapshot_contents_pk"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("brief", sa.Text(), nullable=False),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.Column("parent_id", sa.Uuid()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("seated", sa.Boolean(), nullable=False),
        sa.Column("terms", sa.JSON(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("owner_id", sa.Text()),
        sa.Column("owner_name", sa.Text()),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("holding", sa.Boolean(), nullable=False),
        sa.Column("delegator_id", sa.Uuid()),
        sa.Column("depth", sa.BigInteger(), nullable=False),
        sa.Column("concludes_run", sa.Boolean(), nullable=False),
        sa.Column("session_id", sa.Uuid()),
        sa.Column("budget_ids", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("stopped_by_person", sa.Boolean(), nullable=False),
        sa.Column("has_dependants", sa.Boolean(), nullable=False),
        sa.Column("unmet", sa.BigInteger(), nullable=False),
        sa.Column("broken", sa.BigInteger(), nullable=False),
        sa.Column("stranded", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("attempt_open", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("comments", sa.BigInteger(), nullable=False),
        sa.Column("failed_checks", sa.BigInteger(), nullable=False),
        sa.Column("blocker", sa.Text()),
        sa.Column("decision_id", sa.Uuid()),
        sa.Column("deadline", sa.DateTime(timezone=True)),
        sa.Column("result", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("journal", sa.JSON()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="tasks_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="tasks_pk"),
    )
    op.create_index(
        "tasks_deadline", "tasks", ["deadline"], postgresql_where=sa.text("deadline IS NOT NULL")
    )
    op.create_index(
        "tasks_run", "tasks", ["run_id"], postgresql_where=sa.text("run_id IS NOT NULL")
    )
    op.create_index("tasks_team", "tasks", ["team_id", "created_at", "id"])
    op.create_index("tasks_thread", "tasks", ["thread_id", "serial"])
    op.create_table(
        "thread_files",
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("turn_id", sa.Uuid()),
        sa.Column("content", sa.JSON()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name="thread_files_thread_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", "path", "version", name="thread_files_pk"),
    )
    op.create_table(
        "artifacts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("attempt", sa.BigInteger(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON()),
        sa.Column("source", sa.Text()),
        sa.Column("replaced_in", sa.Uuid()),
        sa.Column("rejected", sa.Boolean(), nullable=False),
        sa.Column("carried", sa.Boolean(), nullable=False),
        sa.Column("followed", sa.Boolean()),
        sa.Column("submitted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="artifacts_run_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="artifacts_pk"),
    )
    op.create_index("artifacts_run", "artifacts", ["run_id"])
    op.create_index("artifacts_task", "artifacts", ["task_id"])
    op.create_index("artifacts_thread", "artifacts", ["thread_id", "created_at"])
    op.create_table(
        "assignments",
        sa.Column("joined_id", sa.Uuid(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["joined_id"], ["joined_teams.id"], name="assignments_joined_id_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="assignments_run_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("joined_id", "key", name="assignments_pk"),
    )
    op.create_index("assignments_run", "assignments", ["run_id"])
    op.create_table(
        "attempts",
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("result", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("verdict", sa.JSON()),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name="attempts_task_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("task_id", "number", name="attempts_pk"),
    )
    op.create_table(
        "past_tasks",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("task", sa.JSON(), nullable=False),
        sa.Column("final", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="past_tasks_run_id_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name="past_tasks_task_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "task_id", name="past_tasks_pk"),
    )
    op.create_index("past_tasks_task", "past_tasks", ["task_id"])
    op.create_table(
        "decisions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("team_name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("about", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("waiters", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("answer", sa.JSON()),
        sa.Column("answered_by", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="decisions_run_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="decisions_pk"),
    )
    op.create_index("decisions_by_status", "decisions", ["status", "created_at", "id"])
    op.create_index("decisions_run", "decisions", ["run_id"])
    op.create_table(
        "dependencies",
        sa.Column("blocker_id", sa.Uuid(), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["blocker_id"], ["tasks.id"], name="dependencies_blocker_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("blocker_id", "task_id", name="dependencies_pk"),
    )
    op.create_table(
        "firing_payloads",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["id"], ["firings.id"], name="firing_payloads_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="firing_payloads_pk"),
    )
    op.create_table(
        "inputs",
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("hop", sa.BigInteger()),
        sa.Column("message", sa.BigInteger()),
        sa.Column("shown_at", sa.DateTime(timezone=True)),
        sa.Column("ambient", sa.Boolean(), nullable=False),
        sa.Column("opens_job", sa.Boolean(), nullable=False),
        sa.Column("file_ids", sa.JSON(), nullable=False),
        sa.Column("wakes", sa.Boolean(), nullable=False),
        sa.Column("step", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name="inputs_session_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "serial", name="inputs_pk"),
    )
    op.create_index(
        "inputs_unread", "inputs", ["session_id"], postgresql_where=sa.text("step IS NULL")
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("budget_id", sa.Uuid(), nullable=False),
        sa.Column("branches", sa.Text(), nullable=False),
        sa.Column("repository", sa.JSON()),
        sa.Column("owner", sa.JSON()),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("gate", sa.JSON()),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("decided", sa.JSON(), nullable=False),
        sa.Column("passed", sa.JSON(), nullable=False),
        sa.Column("decision_id", sa.Uuid()),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("backed", sa.Boolean(), nullable=False),
        sa.Column("builders", sa.JSON(), nullable=False),
        sa.Column("codex_runs", sa.BigInteger(), nullable=False),
        sa.Column("head", sa.Text()),
        sa.Column("depth", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.Text(), nullable=False),
        sa.Column("set_aside", sa.JSON(), nullable=False),
        sa.Column("shipped", sa.Text()),
        sa.Column("changed_by", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["tasks.id"], name="items_id_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="items_pk"),
    )
    op.create_index("items_gated", "items", ["team_id"], postgresql_where=sa.text("pending"))
    op.create_index("items_key", "items", ["team_id", "key"], unique=True)
    op.create_table(
        "labels",
        sa.Column("pair", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="labels_run_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pair", "created_at", "run_id", name="labels_pk"),
    )
    op.create_index("labels_run", "labels", ["run_id"])
    op.create_table(
        "objects",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("content_id", sa.Uuid()),
        sa.Column("number", sa.BigInteger()),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["content_id", "number"],
            ["content_parts.content_id", "content_parts.number"],
            name="objects_content_id_number_fk",
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("id", name="objects_pk"),
    )
    op.create_index("objects_owner", "objects", ["content_id", "number"], unique=True)
    op.create_index(
        "objects_unowned", "objects", ["due_at"], postgresql_where=sa.text("content_id IS NULL")
    )
    op.create_table(
        "steps",
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("index", sa.BigInteger(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.Column("turn_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("agent_revision", sa.BigInteger()),
        sa.Column("model", sa.Text()),
        sa.Column("reply", sa.JSON()),
        sa.Column("failure", sa.JSON()),
        sa.Column("tool", sa.Text()),
        sa.Column("result", sa.JSON()),
        sa.Column("summary", sa.Text()),
        sa.Column("files_read", sa.JSON()),
        sa.Column("files_written", sa.JSON()),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.Column("usage", sa.JSON()),
        sa.Column("usd", sa.Numeric()),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name="steps_session_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "index", name="steps_pk"),
    )
    op.create_index(
        "steps_spend",
        "steps",
        ["team_id", "created_at"],
        postgresql_where=sa.text("usage IS NOT NULL"),
    )
    op.create_table(
        "turns",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("space_id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("task_id", sa.Uuid()),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("hints", sa.BigInteger(), nullable=False),
        sa.Column("not_before", sa.DateTime(timezone=True)),
        sa.Column("waits_for", sa.Text()),
        sa.Column("decision_id", sa.Uuid()),
        sa.Column("reason", sa.Text()),
        sa.Column("node_id", sa.Uuid()),
        sa.Column("ran_on", sa.Uuid()),
        sa.Column("celery_id", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("crashes", sa.BigInteger(), nullable=False),
        sa.Column("call", sa.JSON()),
        sa.Column("model_index", sa.BigInteger(), nullable=False),
        sa.Column("trouble", sa.JSON()),
        sa.Column("compaction", sa.JSON()),
        sa.Column("overflows", sa.BigInteger(), nullable=False),
        sa.Column("open_calls", sa.JSON(), nullable=False),
        sa.Column("started_calls", sa.JSON(), nullable=False),
        sa.Column("approved_calls", sa.JSON(), nullable=False),
        sa.Column("warned_calls", sa.JSON(), nullable=False),
        sa.Column("fees", sa.JSON(), nullable=False),
        sa.Column("folder", sa.Text()),
        sa.Column("host_calls", sa.BigInteger(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("yields", sa.Boolean(), nullable=False),
        sa.Column("report", sa.Text()),
        sa.Column("blocker", sa.Text()),
        sa.Column("fragments", sa.JSON(), nullable=False),
        sa.Column("cuts", sa.BigInteger(), nullable=False),
        sa.Column("least_output", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="turns_run_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="turns_pk"),
    )
    op.create_index(
        "turns_due", "turns", ["due_at"], postgresql_where=sa.text("due_at IS NOT NULL")
    )
    op.create_index(
        "turns_folder", "turns", ["folder"], postgresql_where=sa.text("folder IS NOT NULL")
    )
    op.create_index(
        "turns_held", "turns", ["node_id", "state"], postgresql_where=sa.text("node_id IS NOT NULL")
    )
    op.create_index(
        "turns_one_live",
        "turns",
        ["session_id"],
        unique=True,
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_index("turns_run", "turns", ["run_id"])
    op.create_index(
        "turns_waiting",
        "turns",
        ["waits_for", "created_at"],
        postgresql_where=sa.text("waits_for IS NOT NULL"),
    )
    op.execute(
        "INSERT INTO spaces (id, name, created_at) VALUES (gen_random_uuid(), 'default', now())"
    )
