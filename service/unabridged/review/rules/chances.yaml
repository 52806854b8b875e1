# Written by `python -m loadtests.quality.fit_fields`.
# The data is CUAD's training part, which The Atticus Project labelled (CC BY 4.0).
# A clause's weights: bias, match, behind, needs, says, supports, against, heading.
clauses:
  anti_assignment: [-3.5, 1.74, -0.33, 1.5, 1.66, 1.71, -0.74, 0.97]
  any: [-3.12, 1.84, -0.36, 1.62, 1.6, 1.27, -1.48, 1.26]
  audit_rights: [-2.67, 1.71, -0.48, 2.12, 0.89, 1.26, -1.67, 1.78]
  cap_on_liability: [-3.51, 2.24, 0.07, 1.24, 2.97, 0.87, -1.69, 1.83]
  change_of_control: [-3.24, 1.78, 0.06, 2.59, 1.38, 1.58, -1.49, 0.18]
  exclusivity: [-3.29, 1.2, -0.55, 1.55, 2.05, 0.75, -1.97, 1.85]
  governing_law: [-2.7, 1.8, -1.5, 1.48, 1.57, 1.37, -1.23, 1.02]
  insurance: [-2.44, 2.3, -0.1, 2.38, 1.99, 0.98, -1.39, 1.07]
  ip_ownership: [-3.83, 2.21, 0.52, 0.9, 3.5, 1.28, -1.14, 0.9]
  license_grant: [-2.07, 1.97, -0.79, 0.75, 1.59, 2.1, -2.03, 1.2]
  minimum_commitment: [-2.79, 1.92, 0.41, 2.66, 0.65, 0.78, -0.86, 1.25]
  non_compete: [-3.12, 2.19, 0.14, 1.89, 0.79, 1.14, -2.07, 1.95]
  non_solicitation: [-4.07, 3.09, 0.13, 1.2, 1.64, 1.23, -1.1, 1.38]
  renewal_term: [-4.82, 1.69, -0.74, 1.65, 1.26, 1.69, -1.92, 1.45]
  term: [-3.44, 0.86, -2.34, 1.59, 0.87, 1.96, -1.56, 1.75]
  termination_for_convenience: [-2.82, 1.38, -0.91, 2.22, 1.51, 1.46, -1.71, 0.61]
  warranty_duration: [-3.11, 2.27, 0.46, 1.0, 2.12, 0.76, -1.86, 1.64]
values:
  agreement_date: {bare: 0.95, effective: 0.91, made: 0.94}
  any: {stated: 0.98}
  effective_date: {assumed: 0.77, commences: 0.86, defined: 0.98, effective: 0.88, its date: 0.83}
  expiry_date: {counted: 0.95, inferred: 0.83, open: 0.75, stated: 0.97}
  governing_law: {known: 1.0}
  parties: {bare: 0.56, companies: 0.86, described: 0.93, doubted: 0.5, mixed: 0.25, named: 0.83, several: 0.5,
    too few: 0.67, unintroduced: 0.8}
  renewal_notice: {stated: 0.98}
  renewal_term: {stated: 0.97}
