#include "model/anonymize/anonymize.h"

#include "base/text.h"

static void replace_text(GfPseudonyms *pseudonyms, GfPrivacy privacy, char **text)
{
    g_autofree char *original = *text;
    *text = original ? gf_pseudonym_for(pseudonyms, privacy, original) : NULL;
}

static void anonymize_record(GfPseudonyms *pseudonyms, const GfRecordType *type, gpointer record)
{
    for (const GfField *field = type->fields; record && field->name; field++) {
        gpointer member = G_STRUCT_MEMBER_P(record, field->offset);
        switch (field->kind) {
        case GF_FIELD_BOOL:
        case GF_FIELD_ENUM:
        case GF_FIELD_BYTES:
            break;
        case GF_FIELD_INT:
            if (field->privacy == GF_PRIVATE_USER)
                *(gint64 *)member = gf_pseudonym_for_uid(pseudonyms, *(gint64 *)member);
            break;
        case GF_FIELD_NAME:
        case GF_FIELD_TEXT:
            replace_text(pseudonyms, field->privacy, member);
            break;
        case GF_FIELD_NAMES:
            for (guint i = 0; i < (*(GPtrArray **)member)->len; i++)
                replace_text(pseudonyms, field->privacy,
                             (char **)&(*(GPtrArray **)member)->pdata[i]);
            break;
        case GF_FIELD_RECORD:
        case GF_FIELD_PART:
            anonymize_record(pseudonyms, field->type, *(gpointer *)member);
            break;
        case GF_FIELD_RECORDS:
            GF_FOREACH (void, item, *(GPtrArray **)member)
                anonymize_record(pseudonyms, field->type, item);
            break;
        }
    }
}

static void anonymize_names(GfPseudonyms *pseudonyms, GfPrivacy privacy, GfNames *names)
{
    g_hash_table_remove_all(names->positions);
    GF_FOREACH (char, list, names->names) {
        g_autoptr(GPtrArray) items = gf_text_words(list, ",");
        for (guint i = 0; i < items->len; i++)
            replace_text(pseudonyms, privacy, (char **)&items->pdata[i]);
        gf_replace((char **)&names->names->pdata[list_index], gf_strings_join(items, ","));
    }
}

void gf_anonymize_history(GfHistory *history, GfPseudonyms *pseudonyms)
{
    anonymize_names(pseudonyms, GF_PRIVATE_USER, &history->users);
    anonymize_names(pseudonyms, GF_PRIVATE_PARTITION, &history->partitions);
    anonymize_names(pseudonyms, GF_PRIVATE_NODES, &history->unknown_nodes);
    GPtrArray *accounts = history->accounts.names;
    g_hash_table_remove_all(history->accounts.positions);
    for (guint i = 1; i < accounts->len; i++)
        gf_replace((char **)&accounts->pdata[i],
                   gf_pseudonym(pseudonyms, "account", accounts->pdata[i]));
}

void gf_anonymize_with(GfSnapshot *snapshot, GfPseudonyms *pseudonyms)
{
    gf_anonymize_config(snapshot, pseudonyms);
    g_clear_pointer(&snapshot->config, gf_config_free);
    anonymize_record(pseudonyms, &gf_snapshot_type, snapshot);
}

void gf_anonymize(GfSnapshot *snapshot)
{
    g_autoptr(GfPseudonyms) pseudonyms = gf_pseudonyms_new();
    gf_anonymize_with(snapshot, pseudonyms);
}
