# The sweep: for each task, its checkpoints by model type. build.py makes them, tiny and seeded.
#
#   class       The model's class in Transformers
#   sizes       Config values that only make it small
#   vocabulary  Its kind of tokenizer, from vocabularies.py
#   ci          Whether CI runs it
#
# The rest are the settings under test, by the file that they end up in: `config`, `tokenizer`
# (laid over tokenizer_config.json), `processor`, `generation`, and for sentence-transformers
# `pooling`, `dense`, `sentence` (sentence_bert_config.json) and `encode` (its prompts).

text-classification:
  bert:
    class: BertForSequenceClassification
    vocabulary: word-piece
    tokenizer: { truncation_side: left, do_lower_case: true }
    ci: true
  distilbert:
    class: DistilBertForSequenceClassification
    vocabulary: word-piece
    sizes: { hidden_dim: 48 }
    config: { problem_type: multi_label_classification }
    tokenizer: { do_lower_case: true, strip_accents: false }
  xlm-roberta:
    class: XLMRobertaForSequenceClassification
    vocabulary: unigram-roberta
    config: { num_labels: 1 }
  deberta-v2:
    class: DebertaV2ForSequenceClassification
    vocabulary: unigram-bert
    config:
      problem_type: regression
      relative_attention: true
      position_buckets: 16
      pos_att_type: [p2c, c2p]
  modernbert:
    class: ModernBertForSequenceClassification
    vocabulary: word-piece
    sizes: { reference_compile: false }
    config: { classifier_pooling: mean, local_attention: 8, global_attn_every_n_layers: 2 }
  bart:
    class: BartForSequenceClassification
    vocabulary: bytes-roberta
    sizes: &bart
      encoder_layers: 2
      decoder_layers: 2
      encoder_attention_heads: 4
      decoder_attention_heads: 4
      encoder_ffn_dim: 48
      decoder_ffn_dim: 48
    tokenizer: { add_prefix_space: true }
  layoutlm:
    class: LayoutLMForSequenceClassification
    vocabulary: word-piece

zero-shot-classification:
  bert:
    class: BertForSequenceClassification
    vocabulary: word-piece
    config: { label2id: { ENTAILMENT: 0, neutral: 1, contradiction: 2 }, num_labels: 3 }
    tokenizer: { truncation_side: left }
    ci: true
  bart:
    class: BartForSequenceClassification
    vocabulary: bytes-roberta
    sizes: *bart
    config: { label2id: { contradiction: 0, neutral: 1, entailment: 2 }, num_labels: 3 }

token-classification:
  roberta:
    class: RobertaForTokenClassification
    vocabulary: bytes-roberta
    tokenizer: { add_prefix_space: true }
    ci: true
  electra:
    class: ElectraForTokenClassification
    vocabulary: word-piece
    sizes: { embedding_size: 16 }
    tokenizer: { tokenize_chinese_chars: false }
  camembert:
    class: CamembertForTokenClassification
    vocabulary: unigram-roberta
    tokenizer: { model_max_length: 40 }
  convbert:
    class: ConvBertForTokenClassification
    vocabulary: word-piece
    sizes: { embedding_size: 32 }
    tokenizer: { do_lower_case: true }

fill-mask:
  albert:
    class: AlbertForMaskedLM
    vocabulary: unigram-bert
    sizes: { embedding_size: 16 }
    tokenizer: { clean_up_tokenization_spaces: true }
    ci: true
  data2vec-text:
    class: Data2VecTextForMaskedLM
    vocabulary: bytes-roberta
    tokenizer: { add_prefix_space: true }
  squeezebert:
    class: SqueezeBertForMaskedLM
    vocabulary: word-piece
    sizes: { embedding_size: 32 }
    tokenizer: { do_lower_case: true, clean_up_tokenization_spaces: false }
  esm:
    class: EsmForMaskedLM
    vocabulary: protein

question-answering:
  deberta:
    class: DebertaForQuestionAnswering
    vocabulary: bytes-bert
    config: { relative_attention: true, pos_att_type: [c2p, p2c] }
    ci: true
  mobilebert:
    class: MobileBertForQuestionAnswering
    vocabulary: word-piece
    sizes: { embedding_size: 16, intra_bottleneck_size: 16, num_feedforward_networks: 1 }
    config: { normalization_type: layer_norm }
    tokenizer: { do_lower_case: true }
  megatron-bert:
    class: MegatronBertForQuestionAnswering
    vocabulary: word-piece
    tokenizer: { strip_accents: true }

feature-extraction:
  mpnet:
    class: MPNetModel
    vocabulary: word-piece-roberta
    pooling: { pooling_mode: cls }
    dense: { out_features: 12 }
    encode: { prompts: { query: 'query: ' }, default_prompt_name: query }
    ci: true
  qwen3:
    class: Qwen3Model
    vocabulary: bytes
    sizes: &grouped { num_key_value_heads: 2, head_dim: 8 }
    pooling: { pooling_mode: lasttoken }
    tokenizer: { padding_side: left }
    encode: { truncate_dim: 20 }
  rembert:
    class: RemBertModel
    vocabulary: unigram-bert
    sizes: { input_embedding_size: 16, output_embedding_size: 16 }
    pooling: { pooling_mode: mean, include_prompt: false }
    sentence: { do_lower_case: true, max_seq_length: 40 }
    encode: { prompts: { passage: 'The house: ' }, default_prompt_name: passage }
  t5:
    class: T5EncoderModel
    vocabulary: unigram-t5
    sizes: &t5 { d_model: 32, d_kv: 8, d_ff: 48, num_layers: 2, num_heads: 4 }
    pooling: { pooling_mode: mean }
    dense: { out_features: 16, bias: false }
  nystromformer:
    class: NystromformerModel
    vocabulary: unigram-bert
    config: { conv_kernel_size: 5 }
  clip:
    class: CLIPModel
    vocabulary: bytes
    sizes:
      text_config:
        &tower {
          hidden_size: 16,
          intermediate_size: 16,
          num_hidden_layers: 1,
          num_attention_heads: 2,
        }
      vision_config: *tower

text-generation:
  gpt2:
    class: GPT2LMHeadModel
    vocabulary: bytes
    tokenizer: { add_prefix_space: true }
    generation: { no_repeat_ngram_size: 2 }
  llama:
    class: LlamaForCausalLM
    vocabulary: llama
    sizes: *grouped
    tokenizer: { add_bos_token: false }
    generation: { repetition_penalty: 1.3, suppress_tokens: [10, 11, 12, 13, 14, 15] }
    ci: true
  mistral:
    class: MistralForCausalLM
    vocabulary: llama
    sizes: *grouped
    config: { sliding_window: 12 }
  qwen2:
    class: Qwen2ForCausalLM
    vocabulary: bytes
    sizes: { num_key_value_heads: 2 }
    config: { use_sliding_window: true, sliding_window: 8, max_window_layers: 1 }
    generation: { eos_token_id: [0, 20, 21], min_new_tokens: 6 }
  gemma:
    class: GemmaForCausalLM
    vocabulary: llama
    sizes: { num_key_value_heads: 1, head_dim: 16 }
    generation: { bad_words_ids: [[20], [21, 22]] }
  gemma2:
    class: Gemma2ForCausalLM
    vocabulary: llama
    sizes: *grouped
    config: { sliding_window: 8, query_pre_attn_scalar: 5, final_logit_softcapping: 4.0 }
  gemma3_text:
    class: Gemma3ForCausalLM
    vocabulary: llama
    sizes: *grouped
    config:
      sliding_window: 8
      layer_types: [sliding_attention, full_attention]
      rope_local_base_freq: 50.0
      rope_scaling: { rope_type: linear, factor: 2.0 }
  qwen3:
    class: Qwen3ForCausalLM
    vocabulary: bytes
    sizes: *grouped
    config: { attention_bias: true, rope_scaling: { rope_type: yarn, factor: 4.0 } }
  gpt_neo:
    class: GPTNeoForCausalLM
    vocabulary: bytes
    sizes: { num_layers: 2, attention_types: [[[global, local], 1]] }
    config: { window_size: 8, activation_function: relu }
  codegen:
    class: CodeGenForCausalLM
    vocabulary: bytes
    sizes: { num_attention_heads: 8, hidden_size: 64 }
    config: { rotary_dim: 4, n_inner: 40 }
  phi3:
    class: Phi3ForCausalLM
    vocabulary: llama
    sizes: { num_key_value_heads: 2 }
    generation: { begin_suppress_tokens: [10, 11, 12, 13, 14, 15, 16, 17, 18, 19] }
  gpt_neox:
    class: GPTNeoXForCausalLM
    vocabulary: bytes
    config: { rotary_pct: 0.5, use_parallel_residual: false }
    tokenizer: { add_bos_token: true }
  gptj:
    class: GPTJForCausalLM
    vocabulary: bytes
    config: { rotary_dim: 4 }
    generation: { repetition_penalty: 1.5 }
  opt:
    class: OPTForCausalLM
    vocabulary: bytes
    sizes: { ffn_dim: 48, word_embed_proj_dim: 32 }
    config: { prefix: 'the river ' }
  bloom:
    class: BloomForCausalLM
    vocabulary: bytes
    generation: { no_repeat_ngram_size: 3 }
  mamba:
    class: MambaForCausalLM
    vocabulary: bytes

text2text-generation:
  t5:
    class: T5ForConditionalGeneration
    vocabulary: unigram-t5
    sizes: *t5
    config: { prefix: 'in time: ' }
    generation: { no_repeat_ngram_size: 2 }
  mt5:
    class: MT5ForConditionalGeneration
    vocabulary: unigram-t5
    sizes: *t5
    generation: { repetition_penalty: 1.4, min_length: 8 }
  bart:
    class: BartForConditionalGeneration
    vocabulary: bytes-roberta
    sizes: *bart
    generation:
      { forced_bos_token_id: 0, forced_eos_token_id: 2, min_length: 8, no_repeat_ngram_size: 3 }
    ci: true
  pegasus:
    class: PegasusForConditionalGeneration
    vocabulary: unigram-t5
    sizes: *bart
    generation: { forced_eos_token_id: 1, num_beams: 4, length_penalty: 0.6 }

summarization:
  bart:
    class: BartForConditionalGeneration
    vocabulary: bytes-roberta
    sizes: *bart
    config: { task_specific_params: { summarization: { num_beams: 3, length_penalty: 2.0 } } }
    generation: { forced_bos_token_id: 0, forced_eos_token_id: 2, num_beams: 2 }
    ci: true

translation:
  t5:
    class: T5ForConditionalGeneration
    vocabulary: unigram-t5
    sizes: *t5
    config: { task_specific_params: { translation_en_to_de: { prefix: 'to the river: ' } } }
    ci: true
  marian:
    class: MarianMTModel
    vocabulary: marian
    sizes: *bart
    config: { scale_embedding: true, activation_function: swish }
    generation: { bad_words_ids: [[2]], min_length: 8, no_repeat_ngram_size: 2 }
    ci: true

image-classification:
  vit:
    class: ViTForImageClassification
    sizes: &vit { image_size: 48, patch_size: 16 }
    config: { problem_type: multi_label_classification }
    processor: { class: ViTImageProcessor, size: 48, resample: 1 }
  resnet:
    class: ResNetForImageClassification
    sizes: &resnet { embedding_size: 8, hidden_sizes: [8, 16], depths: [1, 1], layer_type: basic }
    processor: { class: ConvNextImageProcessor, size: 64, crop_pct: 0.8, resample: 3 }
  convnext:
    class: ConvNextForImageClassification
    sizes: { num_stages: 2, hidden_sizes: [8, 16], depths: [1, 1], layer_scale_init_value: 1.0 }
    config: { num_labels: 1 }
    processor: { class: ConvNextImageProcessor, size: 384 }
  deit:
    class: DeiTForImageClassificationWithTeacher
    sizes: *vit
    processor: { class: DeiTImageProcessor, size: 56, crop_size: 48 }
  swin:
    class: SwinForImageClassification
    sizes: { image_size: 64, embed_dim: 8, depths: [2, 2], num_heads: [2, 2], window_size: 4 }
    processor: { class: ViTImageProcessor, size: 64, resample: 3, image_std: [0.3, 0.2, 0.4] }
  efficientnet:
    class: EfficientNetForImageClassification
    sizes: { image_size: 64, width_coefficient: 0.25, depth_coefficient: 0.1, hidden_dim: 320 }
    processor: { class: EfficientNetImageProcessor, size: 64, resample: 0, include_top: true }
    ci: true
  mobilenet_v2:
    class: MobileNetV2ForImageClassification
    sizes: { image_size: 64, depth_multiplier: 0.25, finegrained_output: false }
    processor: { class: MobileNetV2ImageProcessor, size: 72, crop_size: 64 }
  levit:
    class: LevitForImageClassification
    sizes:
      image_size: 64
      hidden_sizes: [16, 16, 16]
      num_attention_heads: [2, 2, 2]
      depths: [1, 1, 1]
      key_dim: [8, 8, 8]
    processor: { class: LevitImageProcessor, size: 64, crop_size: 64 }
  poolformer:
    class: PoolFormerForImageClassification
    sizes: { hidden_sizes: [8, 8, 16, 16], depths: [1, 1, 1, 1], layer_scale_init_value: 0.5 }
    processor: { class: PoolFormerImageProcessor, size: 64, crop_size: 64, crop_pct: 0.85 }
  dinov2:
    class: Dinov2ForImageClassification
    sizes: *vit
    processor: { class: BitImageProcessor, size: 56, crop_size: 48 }
  timm_wrapper:
    class: TimmWrapperForImageClassification
    sizes: { architecture: test_resnet }
    processor: { input_size: [3, 64, 64], interpolation: bicubic, crop_pct: 0.8, crop_mode: squash }
    ci: true

image-feature-extraction:
  dinov2:
    class: Dinov2Model
    sizes: *vit
    processor: { class: BitImageProcessor, size: 56, crop_size: 48 }
    ci: true
  vit:
    class: ViTForImageClassification
    sizes: *vit
    processor: { class: ViTImageProcessor, size: 48 }
  resnet:
    class: ResNetModel
    sizes: *resnet
    processor: { class: ConvNextImageProcessor, size: 64, crop_pct: 0.8 }

object-detection:
  detr:
    class: DetrForObjectDetection
    sizes: &detr
      <<: *bart
      d_model: 32
      num_queries: 8
      use_timm_backbone: false
      use_pretrained_backbone: false
      backbone: null
      backbone_config: { <<: *resnet, model_type: resnet }
    processor: { class: DetrImageProcessor, size: { shortest_edge: 64, longest_edge: 96 } }
  table-transformer:
    class: TableTransformerForObjectDetection
    sizes: *detr
    processor: { class: DetrImageProcessor, size: { max_height: 80, max_width: 96 } }
  yolos:
    class: YolosForObjectDetection
    sizes: { image_size: [64, 96], num_detection_tokens: 8 }
    processor: { class: YolosImageProcessor, size: { shortest_edge: 70, longest_edge: 100 } }
    ci: true
  rt_detr:
    class: RTDetrForObjectDetection
    sizes:
      d_model: 32
      encoder_hidden_dim: 32
      encoder_in_channels: [8, 16, 16]
      decoder_in_channels: [32, 32, 32]
      encoder_ffn_dim: 32
      decoder_ffn_dim: 32
      decoder_layers: 2
      num_queries: 8
      num_denoising: 0
      backbone_config:
        model_type: rt_detr_resnet
        embedding_size: 8
        hidden_sizes: [8, 8, 16, 16]
        depths: [1, 1, 1, 1]
        layer_type: basic
        out_indices: [2, 3, 4]
    processor: { class: RTDetrImageProcessor, size: { height: 96, width: 96 } }

semantic-segmentation:
  segformer:
    class: SegformerForSemanticSegmentation
    sizes:
      hidden_sizes: [8, 8, 16, 16]
      depths: [1, 1, 1, 1]
      num_attention_heads: [1, 1, 2, 2]
      decoder_hidden_size: 16
    processor: { class: SegformerImageProcessor, size: { height: 64, width: 96 }, resample: 3 }
    ci: true
  mobilevit:
    class: MobileViTForSemanticSegmentation
    sizes:
      image_size: 64
      hidden_sizes: [16, 16, 16]
      neck_hidden_sizes: [8, 8, 8, 8, 8, 8, 16]
      aspp_out_channels: 16
      output_stride: 16
    processor: { class: MobileViTImageProcessor, size: 72, crop_size: 64 }
  upernet:
    class: UperNetForSemanticSegmentation
    sizes:
      hidden_size: 16
      use_auxiliary_head: false
      backbone_config: { <<: *resnet, model_type: resnet, out_indices: [1, 2] }
    processor: { class: SegformerImageProcessor, size: 64 }

# speech.py has their sizes.
automatic-speech-recognition:
  whisper:
    class: WhisperForConditionalGeneration
    seed: 1
    ci: true
  whisper.en:
    class: WhisperForConditionalGeneration
    seed: 2
    generation: { is_multilingual: false, no_repeat_ngram_size: 3 }
